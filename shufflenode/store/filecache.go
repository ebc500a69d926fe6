package store

import (
	"math"
	"os"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sys/unix"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// MaxCachedFiles bounds the segments that stay open between reads.
	MaxCachedFiles       = 4096
	maxCachedDirectories = 16 << 20
)

// DescriptorLimit is how many files and connections the process may have open.
func DescriptorLimit() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // It fails only on a bad argument.
	return int(min(limit.Cur, math.MaxInt32))
}

// fileKey has either a segment or a pack.
type fileKey struct {
	segment wire.SegmentID
	pack    *Pack
}

func (at entry) key(id wire.SegmentID) fileKey {
	if at.pack != nil {
		return fileKey{pack: at.pack}
	}
	return fileKey{segment: id}
}

// fileCache keeps the most recently read files open. The store's mu guards it.
type fileCache struct {
	recent    *simplelru.LRU[fileKey, *File]
	footprint int
	unused    []*os.File
}

func newFileCache() *fileCache {
	c := &fileCache{}
	c.recent = newLRU(min(MaxCachedFiles, DescriptorLimit()/4), func(_ fileKey, file *File) {
		c.footprint -= file.footprint()
		c.release(file)
	})
	return c
}

func (c *fileCache) share(key fileKey) *File {
	file, ok := c.recent.Get(key)
	if ok {
		file.users++
	}
	return file
}

func (c *fileCache) add(key fileKey, file *File) {
	c.evict(key)
	file.users++
	c.footprint += file.footprint()
	c.recent.Add(key, file)
	for c.footprint > maxCachedDirectories {
		c.recent.RemoveOldest()
	}
}

func (c *fileCache) evict(key fileKey) { c.recent.Remove(key) }

func (c *fileCache) clear() { c.recent.Purge() }

func (c *fileCache) release(file *File) {
	if file.users--; file.users == 0 {
		c.unused = append(c.unused, file.file)
	}
}

func (c *fileCache) takeUnused() []*os.File {
	unused := c.unused
	c.unused = nil
	return unused
}
