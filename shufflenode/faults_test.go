package shufflenode_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

// secondAndThird gives the peer that n1 copies to, and the remaining one of three nodes.
func secondAndThird(cluster *nodetest.Cluster) (second, third *nodetest.Node) {
	if cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, 1000, 1))[1] == "n2" {
		return cluster.Nodes[1], cluster.Nodes[2]
	}
	return cluster.Nodes[2], cluster.Nodes[1]
}

func failUnder(dir, operation string, cause error) func(string, string) error {
	return func(op, path string) error {
		if strings.HasPrefix(path, dir) && (operation == "" || op == operation) {
			return cause
		}
		return nil
	}
}

func TestAPeerThatFailsMidwayIsReplacedWithoutTheWriterNoticing(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*nodetest.Node){
		"killed":      (*nodetest.Node).Kill,
		"hung":        func(n *nodetest.Node) { n.Hang(true) },
		"disk broken": func(n *nodetest.Node) { n.FailDisk(failUnder("", "", syscall.EIO)) },
		"disk full":   func(n *nodetest.Node) { n.FailDisk(failUnder("", "write", syscall.ENOSPC)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := nodetest.Start(t, 3)
			second, third := secondAndThird(cluster)
			output := nodetest.NewOutput(shuffle, 1, 2<<20)
			upload := beginUpload(t, cluster, cluster.Nodes[0], output)
			eventually(t, "the copy starts", func() bool { return hasPartial(second) })
			fail(second)
			commit, err := upload.finish()
			require.NoError(t, err)
			assert.Equal(t, []string{"n1", third.Name}, commit.Holders)
			assert.True(t, third.Serves(output))
		})
	}
}

func TestAPeerThatRestartedGetsTheVeryNextCopy(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	for attempt := range int64(20) {
		cluster.Nodes[1].Kill()
		if attempt%2 == 0 {
			require.Len(t, cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, 100+attempt, 10)), 1)
		}
		cluster.Nodes[1].Start()
		require.Len(t, cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, attempt, 10)), 2)
	}
}

func TestAPeerAtAnotherNodesAddressIsNoHolder(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	cluster.Nodes[1].Kill()
	cluster.Nodes[1].Config.Name = "stranger"
	cluster.Nodes[1].Start()
	assert.Equal(t, []string{"n1"}, cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, 1, 10)))
}

func TestThreeCopies(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 4, func(c *shufflenode.Config) { c.Copies = 3 })
	output := nodetest.NewOutput(shuffle, 1, 500_000)
	holders := cluster.Nodes[0].MustPut(output)
	require.Len(t, holders, 3)
	for _, node := range cluster.Nodes {
		assert.Equal(t, slices.Contains(holders, node.Name), node.Serves(output))
	}
}

func TestFailingEachDiskOperationInTurnLeavesAllOrNothing(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1).Nodes[0]
	// Enough blocks for the index to need a scratch file.
	output := nodetest.NewOutput(shuffle, 1, slices.Repeat([]int{1}, 15_000)...)
	for failing := int64(1); ; failing++ {
		var calls atomic.Int64
		node.FailDisk(func(string, string) error {
			if calls.Add(1) == failing {
				return syscall.EIO
			}
			return nil
		})
		_, err := node.Put(t.Context(), output)
		if calls.Load() < failing {
			require.NoError(t, err)
			require.Greater(t, failing, int64(6))
			break
		}
		require.Equal(t, wire.Internal, wire.CodeOf(err), "operation %d", failing)
		require.Empty(t, node.Files(), "operation %d", failing)
		require.Zero(t, node.Summary().UsedBytes)
	}
	node.FailDisk(nil)
	assert.True(t, node.Serves(output))
}

func TestOneBrokenDiskOfTwoCostsOneUploadAndIsReported(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1).Nodes[0]
	node.FailDisk(failUnder(node.Config.Store.Dirs[0], "", syscall.EROFS))
	failures := 0
	for attempt := range int64(10) {
		if _, err := node.Put(t.Context(), nodetest.NewOutput(shuffle, attempt, 10)); err != nil {
			failures++
		}
	}
	assert.Equal(t, 1, failures)
	assert.Equal(t, []string{syscall.EROFS.Error()}, node.Summary().Problems)

	node.Kill()
	require.NoError(t, os.Remove(node.Config.Store.Dirs[0]))
	require.NoError(t, os.WriteFile(node.Config.Store.Dirs[0], nil, 0o600))
	node.Start()
	assert.Equal(t, 9, node.Summary().Segments)
	assert.Contains(t, node.Summary().Problems[0], node.Config.Store.Dirs[0])
}

func TestAFullNodeSaysSoAndRecoversWhenTheAppEnds(t *testing.T) {
	t.Parallel()
	for cause, configure := range map[string]func(*shufflenode.Config){
		"capacity of 3000000 bytes": func(c *shufflenode.Config) { c.Store.Capacity = 3_000_000 },
		"limit of 2 segments":       func(c *shufflenode.Config) { c.Store.MaxSegments = 2 },
	} {
		cluster := nodetest.Start(t, 1, configure)
		node := cluster.Nodes[0]
		kept := nodetest.NewOutput(shuffle, 1, 1<<20)
		node.MustPut(kept)
		node.MustPut(nodetest.NewOutput(shuffle, 2, 1<<20))
		_, err := node.Put(t.Context(), nodetest.NewOutput(shuffle, 3, 30<<20))
		assert.Equal(t, wire.NoRoom, wire.CodeOf(err))
		require.ErrorContains(t, err, cause)
		assert.Equal(t, wire.Full, node.Summary().State)
		assert.True(t, node.Serves(kept))

		require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffle.AppID))
		assert.Equal(t, wire.Serving, node.Summary().State)
		node.MustPut(nodetest.NewOutput(wire.ShuffleID{AppID: nodetest.App(2)}, 1, 1<<20))
	}
}

func TestTheFreeSpaceReserveIsKept(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1, func(c *shufflenode.Config) { c.Store.MinFree.Percent = 99.9999 }).Nodes[0]
	_, err := node.Put(t.Context(), nodetest.NewOutput(shuffle, 1, 10))
	require.ErrorContains(t, err, "minimum free space of 99.9999%")
	assert.Equal(t, wire.Full, node.Summary().State)
}

func TestWritersThatStallAtTheBoundTimeOutAndOthersGoOn(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	const bound = 64
	var working []*slowUpload
	for attempt := range int64(bound / 2) {
		working = append(working, beginUpload(t, cluster, node, nodetest.NewOutput(shuffle, attempt, 300_000)))
		_, err := fmt.Fprintf(node.Dial(), "PUT /v1/namespaces/default/apps/%s/shuffles/1/segments/%d?map=0&partitions=1 HTTP/1.1\r\n"+
			"Host: n1\r\nAuthorization: Bearer %s\r\nContent-Length: 1000\r\n\r\nab", shuffle.App, attempt, cluster.Credentials().PeerAccess().Pass)
		require.NoError(t, err)
	}
	eventually(t, "the bound is reached", func() bool { return node.Summary().Uploads == bound })
	_, err := node.Put(t.Context(), nodetest.NewOutput(shuffle, 100, 10))
	require.ErrorContains(t, err, "busy")

	var finishing sync.WaitGroup
	for _, upload := range working {
		finishing.Go(func() {
			_, err := upload.finish()
			assert.NoError(t, err)
		})
	}
	finishing.Wait()
	node.MustPut(nodetest.NewOutput(shuffle, 100, 10))
	eventually(t, "the stalled writers time out", func() bool { return node.Summary().Uploads == 0 })
	assert.False(t, hasPartial(node))
	assert.Equal(t, bound/2+1, node.Summary().Segments)
}

func TestABusyPeerSlowsAWriterDownButCostsNoCopy(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	var others []*slowUpload
	for attempt := range int64(128) {
		output := nodetest.NewOutput(nodetest.Shuffle(1), attempt, 10_000)
		output.Origin = "n3"
		others = append(others, beginUpload(t, cluster, cluster.Nodes[1], output))
	}
	eventually(t, "the peer is at its bound", func() bool { return cluster.Nodes[1].Summary().Uploads == len(others) })

	upload := beginUpload(t, cluster, cluster.Nodes[0], nodetest.NewOutput(shuffle, 1, 10))
	go func() {
		// Two refusals in a row outlast the one that the upload got.
		probe := nodetest.NewOutput(shuffle, 2, 10)
		probe.Origin = "n3"
		for range 2 {
			_, _ = cluster.Nodes[1].Put(t.Context(), probe)
		}
		for _, other := range others {
			other.abort()
		}
	}()
	commit, err := upload.finish()
	require.NoError(t, err)
	assert.Equal(t, []string{"n1", "n2"}, commit.Holders)
}

func TestAWriterThatOutlastsThePeersPatienceStillGetsItsCopies(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	upload := beginUpload(t, cluster, cluster.Nodes[0], nodetest.NewOutput(shuffle, 1, 300_000))
	// Enough to keep the origin waiting, and too little for it to pass on.
	for range 8 {
		time.Sleep(wire.ClientStall / 7)
		_, err := upload.body.Write(upload.rest[:5000])
		require.NoError(t, err)
		upload.rest = upload.rest[5000:]
	}
	commit, err := upload.finish()
	require.NoError(t, err)
	assert.Equal(t, []string{"n1", "n2"}, commit.Holders)
}

func TestManyHungPeersAreFoundTogether(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 12)
	for _, peer := range cluster.Nodes[1:] {
		peer.Hang(true)
	}
	// One stall per peer would take 110 s.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	commit, err := cluster.Nodes[0].Put(ctx, nodetest.NewOutput(shuffle, 1, 10))
	require.NoError(t, err)
	assert.Equal(t, []string{"n1"}, commit.Holders)
}

func TestOtherBytesAreRefusedThroughANodeThatLacksTheKey(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	_, third := secondAndThird(cluster)
	cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, 1, 10))
	_, err := third.Put(t.Context(), nodetest.NewOutput(shuffle, 1, 11))
	assert.Equal(t, wire.Conflict, wire.CodeOf(err))
	assert.Empty(t, third.Files()[1:], "only the app's directory is left")
}

func TestCapacityCountsTheBlocksOfSmallFiles(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1, func(c *shufflenode.Config) { c.Store.Capacity = 10 * 4096 }).Nodes[0]
	for attempt := range int64(20) {
		_, _ = node.Put(t.Context(), nodetest.NewOutput(shuffle, attempt, 10))
	}
	assert.Equal(t, 10, node.Summary().Segments)
}

func TestAVanishedDiskIsNamedAndTheOtherServes(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1).Nodes[0]
	require.NoError(t, os.Remove(node.Config.Store.Dirs[0]))
	summary := node.Summary()
	assert.Equal(t, wire.Serving, summary.State)
	assert.Contains(t, summary.Problems[0], node.Config.Store.Dirs[0])
	node.MustPut(nodetest.NewOutput(shuffle, 1, 10))
}

func TestCleanupNeedsNoFreeSpace(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	node.MustPut(nodetest.NewOutput(shuffle, 1, 10))
	node.FailDisk(failUnder("", "", syscall.ENOSPC))
	_, err := node.Put(t.Context(), nodetest.NewOutput(shuffle, 2, 10))
	assert.Equal(t, wire.NoRoom, wire.CodeOf(err))
	require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffle.AppID))
	assert.Empty(t, node.Files())

	node.FailDisk(nil)
	assert.Equal(t, wire.Serving, node.Summary().State, "a full disk is not a broken one")
	node.MustPut(nodetest.NewOutput(wire.ShuffleID{AppID: nodetest.App(2)}, 1, 10))
}
