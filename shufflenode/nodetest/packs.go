package nodetest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// TinyBlocks makes an output that is worth merging: 64 partitions, some empty, of sizes that follow from the attempt.
func TinyBlocks(shuffle wire.ShuffleID, attempt int64) Output {
	sizes := make([]int, 64)
	for partition := range sizes {
		sizes[partition] = (int(attempt%1000)*7 + partition*13) % 9 * 40
	}
	return NewOutput(shuffle, attempt, sizes...)
}

// FilesOfKind lists the node's files with an extension, such as ".pack".
func (n *Node) FilesOfKind(extension string) []string {
	return slices.DeleteFunc(n.Files(), func(path string) bool { return filepath.Ext(path) != extension })
}

// IsWriting says whether an upload or a merge has a partial file. It is quick enough to catch one.
func (n *Node) IsWriting() bool {
	return slices.ContainsFunc(n.Config.Store.Dirs, func(dir string) bool {
		partial, _ := filepath.Glob(filepath.Join(dir, "*.partial"))
		return len(partial) > 0
	})
}

// HasWholeFile says whether a file on the node's disks, of its own or a pack, has an output and passes its checks.
func (n *Node) HasWholeFile(output Output) bool {
	return IsWhole(n.FileOf(output)) || slices.ContainsFunc(n.FilesOfKind(".pack"), func(path string) bool {
		content, _ := os.ReadFile(path)
		file := bytes.NewReader(content)
		pack, err := segment.OpenPack(file, file.Size())
		if err != nil {
			return false
		}
		at := slices.IndexFunc(pack.Members, func(m segment.Member) bool {
			return m.Attempt == output.Attempt && m.Shuffle == output.Shuffle && fmt.Sprintf("%x", m.App) == output.App
		})
		return at >= 0 && pack.Verify(file, file.Size())[at] == nil
	})
}

// CheckRead fails unless one read gives exactly a range of the outputs, which are of one shuffle.
func (n *Node) CheckRead(wanted wire.ReadRange, outputs ...Output) error {
	var attempts []int64
	for _, output := range outputs {
		attempts = append(attempts, output.Attempt)
	}
	answers, err := n.Get(n.cluster.t.Context(), outputs[0].ShuffleID, wanted, attempts...)
	for i, answer := range answers {
		chunks := outputs[i].Chunks(wanted.First, wanted.End)[wanted.Skip:]
		if wanted.Skip = 0; answer.Attempt != attempts[i] || answer.Status != wire.Found || !bytes.Equal(chunks, answer.Chunks) {
			return fmt.Errorf("%s answers %+v for %d bytes of attempt %d", n.Name, answer.Answer, len(chunks), attempts[i])
		}
	}
	return err
}

// Wipe kills the node and empties its disks.
func (n *Node) Wipe() {
	n.Kill()
	for _, dir := range n.Config.Store.Dirs {
		require.NoError(n.cluster.t, os.RemoveAll(dir))
	}
}
