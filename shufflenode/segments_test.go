package shufflenode_test

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	patience = time.Minute
	poll     = 5 * time.Millisecond
)

var shuffle = nodetest.Shuffle(0)

func oneCopy(config *shufflenode.Config) { config.Copies = 1 }

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(poll) {
		require.True(t, time.Now().Before(deadline), "never happened: %s", what)
	}
}

func hasPartial(node *nodetest.Node) bool {
	return slices.ContainsFunc(node.Files(), func(path string) bool { return filepath.Ext(path) == ".partial" })
}

// slowUpload has sent half of its stream.
type slowUpload struct {
	body   *io.PipeWriter
	rest   []byte
	done   chan struct{}
	commit wire.Commit
	err    error
}

func beginUpload(t *testing.T, cluster *nodetest.Cluster, node *nodetest.Node, output nodetest.Output) *slowUpload {
	stream := output.Stream()
	reader, writer := io.Pipe()
	upload := &slowUpload{body: writer, rest: stream[len(stream)/2:], done: make(chan struct{})}
	go func() {
		defer close(upload.done)
		upload.commit, upload.err = cluster.Client.Upload(t.Context(), node.URL, output.Upload, reader)
	}()
	_, err := writer.Write(stream[:len(stream)/2])
	require.NoError(t, err)
	t.Cleanup(upload.abort)
	return upload
}

func (u *slowUpload) finish() (wire.Commit, error) {
	_, _ = u.body.Write(u.rest)
	_ = u.body.Close()
	<-u.done
	return u.commit, u.err
}

func (u *slowUpload) abort() {
	u.body.CloseWithError(io.ErrClosedPipe)
	<-u.done
}

func TestOneRequestReadsARangeOfManySegmentsFromEitherHolder(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 3)
	outputs := []nodetest.Output{
		nodetest.NewOutput(shuffle, 9, 10, 0, 3<<20, 7),
		nodetest.NewOutput(shuffle, 4, 0, 0, 0, 0),
		nodetest.NewOutput(shuffle, 6, 1, 200_000, 0, 5),
	}
	var holders []string
	for _, output := range outputs {
		holders = cluster.Nodes[0].MustPut(output)
		require.Len(t, holders, 2)
	}
	for _, holder := range holders {
		answers, err := cluster.Node(holder).Get(t.Context(), shuffle, wire.ReadRange{First: 1, End: 3}, 9, 4, 5, 6)
		require.NoError(t, err)
		assert.Equal(t, wire.Answer{Status: wire.Missing, Attempt: 5}, answers[2].Answer)
		for i, answer := range slices.Delete(answers, 2, 3) {
			assert.Equal(t, wire.Found, answer.Status)
			assert.Equal(t, outputs[i].Attempt, answer.Attempt)
			assert.True(t, bytes.Equal(outputs[i].Chunks(1, 3), answer.Chunks))
		}
	}
}

func TestAReadResumesOnTheOtherHolder(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	first, second := nodetest.NewOutput(shuffle, 1, 100, 200), nodetest.NewOutput(shuffle, 2, 5, 5)
	cluster.Nodes[0].MustPut(first)
	cluster.Nodes[0].MustPut(second)
	began, err := cluster.Nodes[0].Get(t.Context(), shuffle, wire.ReadRange{End: 2}, 1)
	require.NoError(t, err)

	resumed, err := cluster.Nodes[1].Get(t.Context(), shuffle, wire.ReadRange{End: 2, Skip: 112}, 1, 2)
	require.NoError(t, err)
	assert.Equal(t, began[0].Digest, resumed[0].Digest)
	assert.Equal(t, first.Chunks(1, 2), resumed[0].Chunks)
	assert.Equal(t, second.Chunks(0, 2), resumed[1].Chunks)

	beyond, err := cluster.Nodes[1].Get(t.Context(), shuffle, wire.ReadRange{End: 2, Skip: 325}, 1)
	require.NoError(t, err)
	assert.Equal(t, wire.Damaged, beyond[0].Status)
}

func TestTheSecondCopyIsWrittenAtTheSameTimeAndNeitherShowsBeforeTheCommit(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	output := nodetest.NewOutput(shuffle, 1, 2<<20)
	upload := beginUpload(t, cluster, cluster.Nodes[0], output)
	eventually(t, "bytes reach the peer", func() bool { return cluster.Nodes[1].Summary().UsedBytes > 0 })
	for _, node := range cluster.Nodes {
		assert.Zero(t, node.Summary().Segments)
	}
	commit, err := upload.finish()
	require.NoError(t, err)
	assert.Equal(t, []string{"n1", "n2"}, commit.Holders)
	assert.True(t, cluster.Nodes[1].Serves(output))
}

func TestACommitCanBeRepeatedButNotChanged(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	n1, n2 := cluster.Nodes[0], cluster.Nodes[1]
	output := nodetest.NewOutput(shuffle, 1, 1000, 10)
	n2.Kill()
	n1.MustPut(output)
	n2.Start()

	other := nodetest.NewOutput(shuffle, 1, 1000, 10)
	other.Blocks[1][0]++
	_, err := n1.Put(t.Context(), other)
	assert.Equal(t, wire.Conflict, wire.CodeOf(err))
	eventually(t, "the peer drops the refused bytes", func() bool { return !hasPartial(n2) })
	assert.Zero(t, n2.Summary().Segments)

	var retries sync.WaitGroup
	for range 8 {
		retries.Go(func() {
			commit, err := n1.Put(t.Context(), output)
			assert.NoError(t, err)
			assert.Equal(t, []string{"n1", "n2"}, commit.Holders)
		})
	}
	retries.Wait()
	for _, node := range cluster.Nodes {
		assert.True(t, node.Serves(output))
		stat, err := os.Stat(node.FileOf(output))
		require.NoError(t, err)
		assert.Equal(t, stat.Size(), node.Summary().UsedBytes)
		assert.Len(t, slices.DeleteFunc(node.Files(), func(path string) bool { return filepath.Ext(path) != ".seg" }), 1)
	}
}

func TestAChunkThatChangedOnTheWayIsStoredNowhere(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2)
	output := nodetest.NewOutput(shuffle, 1, 3<<20)
	stream := output.Stream()
	stream[2<<20] ^= 1
	_, err := cluster.Client.Upload(t.Context(), cluster.Nodes[0].URL, output.Upload, bytes.NewReader(stream))
	assert.Equal(t, wire.Corrupt, wire.CodeOf(err))
	for _, node := range cluster.Nodes {
		eventually(t, "the disks are empty", func() bool { return len(node.Files()) == 0 })
	}
}

func TestADamagedCopyNeverReadsAsShortOrEmpty(t *testing.T) {
	t.Parallel()
	node := nodetest.Start(t, 1).Nodes[0]
	for attempt, damage := range []func(nodetest.Output){
		func(o nodetest.Output) { node.FlipByte(o, -20) },
		func(o nodetest.Output) { node.FlipByte(o, -90) },
		func(o nodetest.Output) { require.NoError(t, os.Truncate(node.FileOf(o), 0)) },
		func(o nodetest.Output) { require.NoError(t, os.Remove(node.FileOf(o))) },
		func(o nodetest.Output) {
			other := nodetest.NewOutput(shuffle, 99, 500, 500)
			node.MustPut(other)
			require.NoError(t, os.Rename(node.FileOf(other), node.FileOf(o)))
		},
	} {
		output := nodetest.NewOutput(shuffle, int64(attempt), 500, 500)
		node.MustPut(output)
		damage(output)
		answers, err := node.Get(t.Context(), shuffle, wire.ReadRange{End: 2}, output.Attempt)
		require.NoError(t, err)
		assert.NotEqual(t, wire.Found, answers[0].Status, "damage %d", attempt)

		node.MustPut(output)
		assert.True(t, node.Serves(output), "a second upload heals damage %d", attempt)
	}
}

func TestARestartServesWhatWasCommittedAndDropsTheRest(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	info := wire.AppInfo{Name: "nightly", Pod: "driver", PodUID: "1"}
	_, err := cluster.Client.Renew(t.Context(), node.URL, shuffle.AppID, info)
	require.NoError(t, err)
	var outputs []nodetest.Output
	for _, attempt := range []int64{7, 1<<21 + 7, 1<<32 + 7, math.MaxInt64} {
		outputs = append(outputs, nodetest.NewOutput(shuffle, attempt, 50, 60))
		node.MustPut(outputs[len(outputs)-1])
	}
	before := node.Summary()
	disks := map[string]bool{}
	for _, output := range outputs {
		disks[filepath.Dir(node.FileOf(output))] = true
	}
	assert.Len(t, disks, 2, "both disks take segments")

	node.Kill()
	dir := node.Config.Store.Dirs[0]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "upload-1.partial"), []byte("torn"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("someone else's"), 0o600))
	node.Start()

	for _, output := range outputs {
		assert.True(t, node.Serves(output), "attempt %d", output.Attempt)
	}
	after := node.Summary()
	assert.Equal(t, before.UsedBytes, after.UsedBytes)
	assert.Equal(t, info, after.Apps[0].AppInfo)
	require.NoError(t, cluster.Client.Purge(t.Context(), node.URL))
	assert.Equal(t, []string{filepath.Join(dir, "notes.txt")}, node.Files())
	_, err = node.Put(t.Context(), nodetest.NewOutput(wire.ShuffleID{AppID: nodetest.App(2)}, 1, 1))
	assert.ErrorContains(t, err, "being deleted")
}

func TestTwoNodesCannotShareADirectory(t *testing.T) {
	t.Parallel()
	config := nodetest.Start(t, 1).Nodes[0].Config
	_, err := shufflenode.Open(config)
	assert.ErrorContains(t, err, config.Store.Dirs[0]+" is in use")
}

func TestRemovalSparesAShuffleThatWasComputedAgain(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	old, again, other := nodetest.NewOutput(shuffle, 5, 9), nodetest.NewOutput(shuffle, 6, 9), nodetest.NewOutput(nodetest.Shuffle(1), 2, 9)
	for _, output := range []nodetest.Output{old, again, other} {
		node.MustPut(output)
	}
	for range 2 {
		require.NoError(t, cluster.Client.RemoveShuffle(t.Context(), node.URL, shuffle, 5))
	}
	assert.Empty(t, node.FileOf(old))
	assert.True(t, node.Serves(again))
	held, err := cluster.Client.Renew(t.Context(), node.URL, shuffle.AppID, wire.AppInfo{})
	require.NoError(t, err)
	assert.ElementsMatch(t, []wire.HeldShuffle{{ID: 0, OldestAttempt: 6}, {ID: 1, OldestAttempt: 2}}, held.Shuffles)
	_, err = node.Put(t.Context(), old)
	assert.Equal(t, wire.ShuffleRemoved, wire.CodeOf(err))
}

func TestEndingAnAppLeavesNothingEvenOfUploadsUnderWay(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	namesake := nodetest.NewOutput(wire.ShuffleID{AppID: wire.AppID{Namespace: "other", App: shuffle.App}}, 1, 9)
	node.MustPut(namesake)
	node.MustPut(nodetest.NewOutput(shuffle, 1, 9))
	upload := beginUpload(t, cluster, node, nodetest.NewOutput(shuffle, 2, 1<<20))
	eventually(t, "the upload starts", func() bool { return hasPartial(node) })

	require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffle.AppID))
	_, err := upload.finish()
	assert.Equal(t, wire.AppEnded, wire.CodeOf(err))
	_, err = cluster.Client.Renew(t.Context(), node.URL, shuffle.AppID, wire.AppInfo{})
	assert.Equal(t, wire.AppEnded, wire.CodeOf(err))
	assert.True(t, node.Serves(namesake))

	require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, namesake.AppID))
	assert.Empty(t, node.Files())
	summary := node.Summary()
	assert.Zero(t, summary.UsedBytes)
	assert.Zero(t, summary.Segments)
	assert.Empty(t, summary.Apps)
}

func openFiles(t *testing.T) int {
	dir, err := os.Open("/dev/fd")
	require.NoError(t, err)
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	require.NoError(t, err)
	return len(names)
}

// Not parallel: it counts the descriptors of the process.
func TestOpenFilesStayBoundedAndGoWithTheApp(t *testing.T) {
	cluster := nodetest.Start(t, 1)
	node := cluster.Nodes[0]
	const slack = 20
	before := openFiles(t)
	attempts := make([]int64, store.MaxCachedFiles+500)
	for i := range attempts {
		attempts[i] = int64(i)
		node.MustPut(nodetest.NewOutput(shuffle, int64(i), 30))
	}
	answers, err := node.Get(t.Context(), shuffle, wire.ReadRange{End: 1}, attempts...)
	require.NoError(t, err)
	for i, answer := range answers {
		require.Equal(t, nodetest.NewOutput(shuffle, int64(i), 30).Chunks(0, 1), answer.Chunks)
	}
	assert.Less(t, openFiles(t), before+store.MaxCachedFiles+slack)

	require.NoError(t, cluster.Client.EndApp(t.Context(), node.URL, shuffle.AppID))
	assert.Less(t, openFiles(t), before+slack)
}

// Not parallel: it counts the descriptors of the process.
func TestAThousandUploadsThatFailHalfwayLeaveNothing(t *testing.T) {
	cluster := nodetest.Start(t, 2)
	before := openFiles(t)
	output := nodetest.NewOutput(shuffle, 1, 300_000)
	for range 1000 {
		beginUpload(t, cluster, cluster.Nodes[0], output).abort()
	}
	eventually(t, "descriptors and files go", func() bool {
		return openFiles(t) < before+10 && len(cluster.Nodes[0].Files())+len(cluster.Nodes[1].Files()) == 0
	})
	for _, node := range cluster.Nodes {
		eventually(t, "the counters return to idle", func() bool { return node.Summary().UsedBytes == 0 })
	}
	assert.Len(t, cluster.Nodes[0].MustPut(output), 2)
}
