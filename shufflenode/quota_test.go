package shufflenode_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

func shuffleOf(namespace string, app int) wire.ShuffleID {
	return wire.ShuffleID{AppID: wire.AppID{Namespace: namespace, App: nodetest.App(app).App}}
}

// fill uploads until the node refuses, and returns how many segments it took.
func fill(t *testing.T, node *nodetest.Node, id wire.ShuffleID, size int) (taken int64, refusal error) {
	for ; refusal == nil; taken++ {
		require.Less(t, taken, int64(1000))
		_, refusal = node.Put(t.Context(), nodetest.NewOutput(id, taken, size))
	}
	return taken - 1, refusal
}

func TestALoneTenantGetsNearlyAllTheSpaceAndCannotShutOthersOut(t *testing.T) {
	t.Parallel()
	const capacity, size = 40 << 20, 256 << 10
	node := nodetest.Start(t, 1, func(config *shufflenode.Config) { config.Store.Capacity = capacity }).Nodes[0]
	taken, refusal := fill(t, node, shuffleOf("greedy", 1), size)
	assert.InDelta(t, 0.88, float64(taken*size)/capacity, 0.02)
	assert.Equal(t, wire.OverQuota, wire.CodeOf(refusal))
	require.ErrorContains(t, refusal, "spec.quotas.namespaces.greedy")
	assert.Equal(t, wire.Full, node.Summary().State)

	again, _ := fill(t, node, shuffleOf("greedy", 2), size)
	assert.Zero(t, again, "a second app is the same tenant")
	second, _ := fill(t, node, shuffleOf("second", 1), size)
	assert.InDelta(t, 0.09, float64(second*size)/capacity, 0.01)
	node.MustPut(nodetest.NewOutput(shuffleOf("third", 1), 0, size/2))
}

func TestQuotasCountCopiesSurviveARestartAndChangeWithoutOne(t *testing.T) {
	t.Parallel()
	const size = 100_000
	cluster := nodetest.Start(t, 2)
	first, second := cluster.Nodes[0], cluster.Nodes[1]
	setQuotas := func(text string) {
		cluster.ChangeCredentials(identity.Files{identity.PolicyFile: []byte(`{"quotas": ` + text + `}`)})
	}
	setQuotas(`{"default": 350000, "namespaces": {"etl": 550000}}`)
	for _, node := range cluster.Nodes {
		eventually(t, "the quotas apply", func() bool {
			_, err := node.Put(t.Context(), nodetest.NewOutput(shuffleOf("probe", 1), 0, 4*size))
			return wire.CodeOf(err) == wire.OverQuota
		})
	}
	taken, refusal := fill(t, first, shuffleOf("adhoc", 1), size)
	assert.EqualValues(t, 3, taken)
	require.ErrorContains(t, refusal, "namespace adhoc is over its quota of 342 KiB on this node: raise spec.quotas.default")
	taken, refusal = fill(t, first, shuffleOf("etl", 1), size)
	assert.EqualValues(t, 5, taken)
	require.ErrorContains(t, refusal, "raise spec.quotas.namespaces.etl")

	second.Stop()
	second.Start()
	more := nodetest.NewOutput(shuffleOf("etl", 2), 0, size)
	_, err := cluster.Client.Upload(t.Context(), second.URL, more.Upload, io.MultiReader(bytes.NewReader(more.Stream())))
	assert.Equal(t, wire.OverQuota, wire.CodeOf(err), "also with no length given")
	require.NoError(t, cluster.Client.EndApp(t.Context(), second.URL, shuffleOf("etl", 1).AppID))
	assert.Equal(t, []string{second.Name}, second.MustPut(more), "the other node is still over the quota")

	setQuotas(`{"default": 1000000}`)
	eventually(t, "the higher quota applies", func() bool {
		_, err := first.Put(t.Context(), nodetest.NewOutput(shuffleOf("adhoc", 1), 9, size))
		return err == nil
	})
}

func TestATenantCannotUseUpTheSegmentsOrPushOutWhatOthersDeleted(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1, func(config *shufflenode.Config) { config.Store.MaxSegments = 50 })
	node := cluster.Nodes[0]
	taken, refusal := fill(t, node, shuffleOf("greedy", 1), 1)
	assert.EqualValues(t, 46, taken)
	assert.Equal(t, wire.OverQuota, wire.CodeOf(refusal))
	node.MustPut(nodetest.NewOutput(shuffleOf("second", 1), 0, 1))

	require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffleOf("second", 1).AppID))
	for app := range 300 {
		require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffleOf("greedy", 2+app).AppID))
	}
	assert.Contains(t, node.Summary().Ended, shuffleOf("second", 1).AppID)
}
