package shufflenode_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
)

func TestSmallBlocksAreMergedOnceTheyLeaveThePageCache(t *testing.T) {
	// The usual temporary directory can be in memory, from which nothing is evicted.
	onDisk, err := os.MkdirTemp("/var/tmp", "shuffleboard-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(onDisk) })
	node := nodetest.Start(t, 1, func(config *shufflenode.Config) { config.Store.Dirs = []string{onDisk} }).Nodes[0]
	var outputs []nodetest.Output
	for attempt := range int64(10) {
		outputs = append(outputs, nodetest.NewOutput(shuffle, attempt, slices.Repeat([]int{4000}, 40)...))
		node.MustPut(outputs[attempt])
	}
	require.Zero(t, node.Summary().Merging)
	eventually(t, "the merge", func() bool {
		for _, path := range node.FilesOfKind(".seg") {
			if file, err := os.Open(path); err == nil {
				require.NoError(t, errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close()))
			}
		}
		return len(node.FilesOfKind(".pack")) > 0
	})
	require.NoError(t, node.CheckRead(everything, outputs...))
}
