package client

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

func (r *rig) summaryOf(node string, app *App) (summary wire.AppSummary) {
	for _, listed := range r.Node(node).Summary().Apps {
		if listed.App == app.ID() {
			summary = listed
		}
	}
	return summary
}

func TestRenewalsRepeatARemovalAndCloseEndsTheApp(t *testing.T) {
	t.Parallel()
	r, removed, kept := newRig(t, 2), Shuffle{ID: 1, Maps: 1}, Shuffle{ID: 2, Maps: 1}
	worker := r.join(func(*Config) {})
	gone, _ := r.write(worker, removed, 1)
	statuses, want := r.write(worker, kept, 1)
	require.NoError(t, worker.Close())

	r.Node("n2").Stop()
	require.NoError(t, r.app.Remove(t.Context(), removed))
	assert.Empty(t, r.fileOf("n1", gone[0]))
	require.NotEmpty(t, r.fileOf("n2", gone[0]))
	r.Node("n2").Start()
	r.eventually("the node that was down drops it too", func() bool { return r.fileOf("n2", gone[0]) == "" })
	assert.True(t, r.summaryOf("n2", r.app).Renewed)
	r.requireReads(want, r.app.Input(kept, statuses))
	_, err := tryWrite(t, r.app, removed, Task{}, nil)
	assert.Equal(t, wire.ShuffleRemoved, wire.CodeOf(err))

	require.NoError(t, r.app.Close())
	r.eventually("the disks are empty", func() bool { return len(r.files("")) == 0 })
	_, err = r.app.NewWriter(t.Context(), kept, Task{})
	assert.ErrorIs(t, err, ErrClosed)
}

func TestALabelledPodNeedsNoConfig(t *testing.T) {
	r, shuffle := newRig(t, 2), Shuffle{Maps: 1}
	for name, value := range map[string]string{
		"ENDPOINT": " " + strings.ToUpper(r.Nodes[0].URL) + "/\r\n", "CA": string(r.Tenant("etl").CA), "TOKEN_FILE": r.config.TokenFile,
		"NODE_NAME": "n2", "NAMESPACE": "ignored", "POD_NAME": "driver", "POD_UID": "1234",
	} {
		t.Setenv("SHUFFLEBOARD_"+name, value)
	}
	owned, err := Start(t.Context(), Config{Name: strings.Repeat("é", 200)})
	require.NoError(t, err)
	defer owned.Close()
	assert.Equal(t, "etl", r.summaryOf("n1", owned).Namespace)
	assert.Equal(t, wire.AppInfo{Name: strings.Repeat("é", 126), Pod: "driver", PodUID: "1234"}, r.summaryOf("n1", owned).AppInfo)

	mapper, err := Share(t.Context(), "nightly-7", Config{})
	require.NoError(t, err)
	statuses, want := r.write(mapper, shuffle, 3)
	assert.Equal(t, "n2", statuses[0].Holders()[0])
	require.NoError(t, mapper.Close())
	assert.Equal(t, wire.AppInfo{Name: "nightly-7"}, r.summaryOf("n1", mapper).AppInfo, "a shared app must not end with a pod")
	reducer, err := Share(t.Context(), "nightly-7\n", Config{})
	require.NoError(t, err)
	r.requireReads(want, reducer.Input(shuffle, statuses))
	require.NoError(t, reducer.End(t.Context()))
	r.eventually("the data is gone", func() bool { return len(r.files(".seg")) == 0 })
	_, err = Share(t.Context(), "nightly-7", Config{})
	assert.Equal(t, wire.AppEnded, wire.CodeOf(err))
}

func TestInsecureDaemonsNeedOnlyAnEndpoint(t *testing.T) {
	t.Parallel()
	r, shuffle := &rig{Cluster: nodetest.Start(t, 2, nodetest.Insecure), t: t}, Shuffle{Maps: 1}
	app, err := Start(t.Context(), Config{Endpoint: strings.TrimPrefix(r.Nodes[0].URL, "http://")})
	require.NoError(t, err)
	defer app.Close()
	statuses, want := r.write(app, shuffle, 3)
	r.requireReads(want, app.Input(shuffle, statuses))
}

func TestBadSettingsFailAtOnceAndNameTheCause(t *testing.T) {
	t.Parallel()
	r, other := newRig(t, 1), newRig(t, 1)
	for want, change := range map[string]func(*Config){
		"no Shuffleboard endpoint":        func(c *Config) { c.Endpoint = " , " },
		"is not of the form":              func(c *Config) { c.Endpoint += "/v1" },
		"is not an https:// URL":          func(c *Config) { c.Endpoint = strings.Replace(c.Endpoint, "https", "http", 1) },
		"Config.Memory is 64 bytes":       func(c *Config) { c.Memory = 64 },
		"Config.SpillThreshold is 80":     func(c *Config) { c.SpillThreshold = 80 },
		"Config.LostAfter":                func(c *Config) { c.LostAfter = 60 },
		"holds no certificate":            func(c *Config) { c.CAFile = c.TokenFile },
		"no such file":                    func(c *Config) { c.TokenFile += "s" },
		"certificate signed by unknown":   func(c *Config) { c.CAFile = other.config.CAFile },
		"cannot connect to Shuffleboard ": func(c *Config) { c.TokenFile = other.config.TokenFile },
		"Config.TokenFile":                func(c *Config) { c.TokenFile = "" },
	} {
		config := r.config
		config.RetryTimeout = time.Hour
		change(&config)
		_, err := Start(t.Context(), config)
		assert.ErrorContains(t, err, want)
	}
	_, err := Join(t.Context(), "../other", r.config)
	assert.ErrorContains(t, err, "32 lower-case hex digits")
}

func TestMistakenShufflesAreRefused(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 1), Shuffle{Maps: 2, Partitions: 2, Partitioner: ByRange([][]byte{{1}, {2}})}
	statuses, _ := r.write(r.app, shuffle, 1)
	resampled := shuffle
	resampled.Partitioner = ByRange([][]byte{{3}, {4}})
	others, _ := r.write(r.app, resampled, 1)
	for want, in := range map[string]Input{
		"differ in their partitioner":      r.app.Input(shuffle, []Status{statuses[0], others[1]}),
		"is of shuffle 0 with 2 maps":      r.app.Input(Shuffle{}, statuses),
		"not that of a commit":             r.app.Input(shuffle, make([]Status, 2)),
		"partitions 2 up to 3 are not":     r.app.Input(shuffle, statuses).Partition(2),
		"maps 1 up to 0 are not":           r.app.Input(shuffle, statuses).Maps(1, 0),
		"maps [0 1] of shuffle 0 must run": r.app.Input(shuffle, nil),
	} {
		_, err := drain(in.Records(t.Context()))
		assert.ErrorContains(t, err, want)
	}
	for want, bad := range map[string]Shuffle{
		"no map 0": {}, "Shuffle.ID is -1": {ID: -1}, "Shuffle.Mode is 2": {Mode: 2}, "has 1048577 partitions": {Maps: 1, Partitions: MaxPartitions + 1},
	} {
		_, err := r.app.NewWriter(t.Context(), bad, Task{})
		assert.ErrorContains(t, err, want)
	}
}

func TestAModuleOutsideBuildsWithoutKubernetes(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	sums, err := os.ReadFile("../go.sum")
	require.NoError(t, err)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"go.sum": string(sums),
		"go.mod": "module example.test/outside\ngo 1.26.0\nrequire shuffleboard.dev/shuffleboard v0.0.0\n" +
			"replace shuffleboard.dev/shuffleboard => " + strconv.Quote(root),
		"main.go": `package main
			import "shuffleboard.dev/shuffleboard/client"
			func main() { _, err := client.Start(nil, client.Config{}); println(err.Error()) }`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	goTool := func(args ...string) string {
		command := exec.Command("go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off", "CGO_ENABLED=0")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	assert.Contains(t, goTool("run", "."), "no Shuffleboard endpoint")
	packages := goTool("list", "-deps", ".", "shuffleboard.dev/shuffleboard/client/embedded")
	assert.Contains(t, packages, "shuffleboard.dev/shuffleboard/wire\n")
	assert.NotContains(t, packages, "k8s.io/")
}
