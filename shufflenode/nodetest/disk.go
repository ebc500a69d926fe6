package nodetest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
)

// Files lists all that is in the node's data directories, subdirectories included.
func (n *Node) Files() []string {
	var paths []string
	for _, dir := range n.Config.Store.Dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err == nil && path != dir {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// FileOf gives the path of the node's copy of an output, or "".
func (n *Node) FileOf(output Output) string {
	for _, dir := range n.Config.Store.Dirs {
		path := fmt.Sprintf("%s/%s.%s/%d/%d-%d.seg", dir, output.Namespace, output.App, output.Shuffle, output.Attempt, output.MapIndex)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// IsWhole says whether a segment file passes every check.
func IsWhole(path string) bool {
	content, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	reader, err := segment.Open(bytes.NewReader(content), int64(len(content)))
	return err == nil && reader.Verify(make([]byte, 4096)) == nil
}

// FlipByte changes one byte of the node's copy of an output. A negative offset counts from the end.
func (n *Node) FlipByte(output Output, offset int64) {
	stat, err := os.Stat(n.FileOf(output))
	require.NoError(n.cluster.t, err)
	require.NoError(n.cluster.t, ChangeByte(n.FileOf(output), (stat.Size()+offset)%stat.Size(), 0xff))
}

// ChangeByte flips the bits of a mask in one byte of a file, in place.
func ChangeByte(path string, offset int64, mask byte) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	var one [1]byte
	if _, err := file.ReadAt(one[:], offset); err != nil {
		return err
	}
	_, err = file.WriteAt([]byte{one[0] ^ mask}, offset)
	return err
}

// LosePower makes a stopped node's disks look as they would had it not stopped cleanly.
func (n *Node) LosePower() {
	for _, path := range n.Files() {
		if filepath.Base(path) == "closed" {
			require.NoError(n.cluster.t, os.Remove(path))
		}
	}
}
