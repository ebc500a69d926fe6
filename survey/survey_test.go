package survey_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

var shuffle = nodetest.Shuffle(2)

func TestTheReportCountsEachSegmentOnceAndSaysWhereItIs(t *testing.T) {
	cluster := nodetest.Start(t, 2)
	for _, attempt := range []int64{0, 1, 2, 5, 7, 8, 1<<16 + 8} {
		cluster.Nodes[attempt%2].MustPut(nodetest.NewOutput(shuffle, attempt, 100))
	}
	cluster.Nodes[1].Kill()
	commit, err := cluster.Nodes[0].Put(t.Context(), nodetest.NewOutput(shuffle, 9, 100))
	require.NoError(t, err)
	cluster.Nodes[1].Start()

	members := append(cluster.Members(), wire.Member{Name: "n3"}, wire.Member{Name: "n4", URL: cluster.Nodes[0].URL})
	surveyor := survey.New(cluster.Client, nil)
	assert.Zero(t, surveyor.Run(t.Context(), members, 2).Apps[0].Shuffles[0].UnderReplicated, "it may be in the making")
	report := surveyor.Run(t.Context(), members, 2)
	assert.Equal(t, []survey.Shuffle{{
		ID: 2, Segments: 8, Bytes: 8 * commit.Bytes, UnderReplicated: 1,
		Locations: []survey.Location{{Node: "n1", Segments: 8, Maps: "0-2,5,7-9"}, {Node: "n2", Segments: 7, Maps: "0-2,5,7-8"}},
	}}, report.Apps[0].Shuffles)
	assert.Equal(t, 7*commit.Bytes, report.Nodes[1].UsedBytes)
	require.ErrorContains(t, report.Nodes[2].Err, "no address")
	require.ErrorContains(t, report.Nodes[3].Err, `"n1" answers at the address of n4`)
}

func TestANodeThatMissedTheEndOfAnAppCatchesUp(t *testing.T) {
	cluster := nodetest.Start(t, 2)
	cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, 1, 100))
	cluster.Nodes[1].Kill()
	require.NoError(t, cluster.Client.EndApp(t.Context(), cluster.Nodes[0].URL, shuffle.AppID))
	cluster.Nodes[1].Start()
	assert.Empty(t, survey.New(cluster.Client, nil).Run(t.Context(), cluster.Members(), 2).Apps)
	assert.Empty(t, cluster.Nodes[1].Files())
}

// silenced stands in front of a node, and makes it seem not to have heard from any driver for a while.
func silenced(t *testing.T, node *nodetest.Node, silence time.Duration) wire.Member {
	target, err := url.Parse(node.URL)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(target))
	mux.HandleFunc("/v1/admin/summary", func(w http.ResponseWriter, _ *http.Request) {
		summary := node.Summary()
		for i := range summary.Apps {
			summary.Apps[i].Silence += silence
		}
		assert.NoError(t, json.NewEncoder(w).Encode(summary))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return wire.Member{Name: node.Name, URL: server.URL}
}

func TestWhenASilentAppEnds(t *testing.T) {
	const year = 365 * 24 * time.Hour
	gone := func(context.Context, string, string, string) (bool, error) { return false, nil }
	running := func(context.Context, string, string, string) (bool, error) { return true, nil }
	unreachable := func(context.Context, string, string, string) (bool, error) { return false, errors.New("no API server") }
	for name, c := range map[string]struct {
		pods survey.PodLookup
		// The second node's silence; the first has heard nothing for a year.
		silence, watched time.Duration
		silentNodes      int
		ends             bool
	}{
		"one node still hears the driver": {pods: gone, silence: 0, watched: year},
		"its pod is gone":                 {pods: gone, silence: time.Minute, ends: true},
		"the API server is down":          {pods: unreachable, silence: 2 * time.Hour, watched: year},
		"no pod, under an hour":           {silence: 59 * time.Minute, watched: year},
		"no pod, an hour":                 {silence: time.Hour, watched: time.Hour, ends: true},
		"no pod, a new surveyor":          {silence: year, watched: time.Minute},
		"no pod, half the nodes are down": {silence: year, watched: year, silentNodes: 2},
		"its pod runs, under a day":       {pods: running, silence: 23 * time.Hour, watched: year},
		"its pod runs, a day":             {pods: running, silence: 24 * time.Hour, watched: year, ends: true},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := nodetest.Start(t, 2, nodetest.Insecure)
			output := nodetest.NewOutput(shuffle, 1, 100)
			cluster.Nodes[0].MustPut(output)
			_, err := cluster.Client.Renew(t.Context(), cluster.Nodes[1].URL, shuffle.AppID, wire.AppInfo{Pod: "driver"})
			require.NoError(t, err)
			members := []wire.Member{silenced(t, cluster.Nodes[0], year), silenced(t, cluster.Nodes[1], c.silence)}
			members = append(members, []wire.Member{{Name: "n3"}, {Name: "n4"}}[:c.silentNodes]...)

			surveyor := survey.New(cluster.Client, c.pods)
			surveyor.Run(t.Context(), members, 2)
			surveyor.Advance(c.watched)
			assert.Equal(t, c.ends, len(surveyor.Run(t.Context(), members, 2).Apps) == 0)
			for _, node := range cluster.Nodes {
				assert.Equal(t, c.ends, len(node.Files()) == 0)
				assert.Equal(t, !c.ends, node.Serves(output))
			}
		})
	}
}

func TestRestartsDoNotPassForRenewals(t *testing.T) {
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	node.MustPut(nodetest.NewOutput(shuffle, 1, 100))
	surveyor := survey.New(cluster.Client, nil)
	for range 3 {
		require.Len(t, surveyor.Run(t.Context(), cluster.Members(), 1).Apps, 1)
		surveyor.Advance(25 * time.Minute)
		node.Stop()
		node.Start()
	}
	assert.Empty(t, surveyor.Run(t.Context(), cluster.Members(), 1).Apps)
}

func TestOneNamespacesSilentAppsCostASurveyFewLookups(t *testing.T) {
	cluster := nodetest.Start(t, 1, nodetest.Insecure)
	apps := []wire.AppID{{Namespace: "quiet", App: nodetest.App(0).App}}
	for number := range 100 {
		apps = append(apps, nodetest.App(number))
	}
	for _, app := range apps {
		_, err := cluster.Client.Renew(t.Context(), cluster.Nodes[0].URL, app, wire.AppInfo{Pod: "driver"})
		require.NoError(t, err)
	}
	lookups := map[string]int{}
	surveyor := survey.New(cluster.Client, func(_ context.Context, namespace, _, _ string) (bool, error) {
		lookups[namespace]++
		return namespace != "quiet", nil
	})
	report := surveyor.Run(t.Context(), []wire.Member{silenced(t, cluster.Nodes[0], time.Minute)}, 1)
	assert.Len(t, report.Apps, 100)
	assert.Equal(t, map[string]int{"default": 16, "quiet": 1}, lookups)
}
