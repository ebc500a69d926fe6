package store

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sys/unix"

	"shuffleboard.dev/shuffleboard/segment"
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

// ErrMissing says that the store has no such segment.
var ErrMissing = errors.New("no such segment")

// File is an open segment. It stays readable until Release, even if it is removed.
type File struct {
	*segment.Reader
	store *Store
	file  *os.File
	// users counts the cache as one.
	users int
}

// Acquire opens a segment, or shares one that is open. Any error but ErrMissing means a damaged copy.
func (s *Store) Acquire(id wire.SegmentID) (*File, error) {
	for {
		s.mu.Lock()
		cached := s.files.share(id)
		var at entry
		exists := cached != nil
		if !exists {
			at, exists = s.lookUp(id)
		}
		s.mu.Unlock()
		if cached != nil {
			return cached, nil
		}
		if !exists {
			return nil, ErrMissing
		}

		file, err := s.open(id, at)
		s.mu.Lock()
		now, _ := s.lookUp(id)
		unchanged := now.serial == at.serial
		if unchanged && err == nil {
			s.files.add(id, file)
		}
		s.unlock()
		if err == nil {
			return file, nil
		}
		if unchanged {
			s.Doubt(id)
			return nil, err
		}
	}
}

func (s *Store) open(id wire.SegmentID, at entry) (*File, error) {
	path := s.path(id, at)
	if err := s.config.FailIO("open", path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	reader, err := segment.Open(file, at.size)
	if err == nil && (reader.Attempt != id.Attempt || reader.Shuffle != id.Shuffle || fmt.Sprintf("%x", reader.App) != id.App) {
		err = fmt.Errorf("%w: the file holds another segment", segment.ErrCorrupt)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &File{Reader: reader, store: s, file: file, users: 1}, nil
}

// ReadAt reads the file as it is stored.
func (f *File) ReadAt(buffer []byte, offset int64) (int, error) { return f.file.ReadAt(buffer, offset) }

// Release ends one use of the file.
func (f *File) Release() {
	f.store.mu.Lock()
	defer f.store.unlock()
	f.store.files.release(f)
}

// fileCache keeps the most recently read segments open. The store's mu guards it.
type fileCache struct {
	recent    *simplelru.LRU[wire.SegmentID, *File]
	footprint int
	unused    []*os.File
}

func newFileCache() *fileCache {
	c := &fileCache{}
	c.recent = newLRU(min(MaxCachedFiles, DescriptorLimit()/4), func(_ wire.SegmentID, file *File) {
		c.footprint -= file.Footprint()
		c.release(file)
	})
	return c
}

func (c *fileCache) share(id wire.SegmentID) *File {
	file, ok := c.recent.Get(id)
	if ok {
		file.users++
	}
	return file
}

func (c *fileCache) add(id wire.SegmentID, file *File) {
	c.evict(id)
	file.users++
	c.footprint += file.Footprint()
	c.recent.Add(id, file)
	for c.footprint > maxCachedDirectories {
		c.recent.RemoveOldest()
	}
}

func (c *fileCache) evict(id wire.SegmentID) { c.recent.Remove(id) }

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
