// Package store keeps segments on a node's disks. It knows nothing of other nodes.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// These bound the catalog, which is the only memory that grows with the data.
	maxApps            = 10_000
	defaultMaxSegments = 2_000_000

	rememberedEnds     = 1 << 14
	rememberedRemovals = 1 << 16
)

// Config says where a store keeps its data, and how much.
type Config struct {
	// Dirs holds one directory per disk.
	Dirs []string
	// Capacity bounds the bytes on all disks together. Zero leaves the bound to MinFree.
	Capacity int64
	MinFree  Reserve
	// MaxSegments defaults to 2,000,000.
	MaxSegments int64
	// FailIO, if set, can fail the operations "create", "write", "rename" and "open" on a path, to test disk faults.
	FailIO func(operation, path string) error
	Log    logr.Logger
}

// Store is a node's segments and what it knows of their apps. It is safe for concurrent use.
type Store struct {
	config Config
	disks  []*disk
	// unusable names the directories that could not be opened.
	unusable []string
	// used counts uploads under way too.
	used     atomic.Int64
	segments atomic.Int64
	nextDisk atomic.Uint64

	doubts      chan struct{}
	stopChecker func()
	// mayHaveUnreadable spares a healthy store a walk of its catalog at each probe. Only the checker uses it.
	mayHaveUnreadable bool

	// mu guards the catalog below, and is never held during I/O.
	mu             sync.Mutex
	apps           map[wire.AppID]*app
	serial         uint32
	files          *fileCache
	endedAt        *simplelru.LRU[wire.AppID, time.Time]
	removedThrough *simplelru.LRU[wire.ShuffleID, int64]
	purged         bool
}

type app struct {
	// dirs is shared by whatever adds or removes the app's files, and exclusive for the end of the app.
	dirs sync.RWMutex

	info     wire.AppInfo
	saved    bool
	renewed  bool
	heardAt  time.Time
	shuffles map[int32]*shuffle
}

type shuffle struct {
	// dirs orders the commits and removals of a shuffle, so that files and catalog agree.
	dirs sync.Mutex

	segments map[int64]entry
	// inventory caches the packed list, and is nil after a change.
	inventory wire.Inventory
}

type entry struct {
	size     int64
	mapIndex int32
	// serial tells a file from the one that replaced it.
	serial uint32
	disk   uint8
	health wire.Health
}

// Open locks the directories, drops unfinished uploads and lists what was committed.
// It goes on without a disk that is broken, as long as one works.
func Open(config Config) (*Store, error) {
	if len(config.Dirs) == 0 || len(config.Dirs) > maxDisks {
		return nil, fmt.Errorf("a node needs 1 to %d data directories, not %d", maxDisks, len(config.Dirs))
	}
	config.MaxSegments = cmp.Or(config.MaxSegments, defaultMaxSegments)
	if config.FailIO == nil {
		config.FailIO = func(string, string) error { return nil }
	}
	s := &Store{
		config:         config,
		doubts:         make(chan struct{}, 1),
		apps:           map[wire.AppID]*app{},
		files:          newFileCache(),
		endedAt:        newLRU[wire.AppID, time.Time](rememberedEnds, nil),
		removedThrough: newLRU[wire.ShuffleID, int64](rememberedRemovals, nil),
	}
	if err := s.openDisks(); err != nil {
		s.unlockDisks()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var checker sync.WaitGroup
	checker.Go(func() { s.check(ctx) })
	s.stopChecker = func() { cancel(); checker.Wait() }
	return s, nil
}

func (s *Store) openDisks() error {
	var causes []error
	for _, dir := range s.config.Dirs {
		disk, err := openDisk(dir, s.config.Log)
		if errors.Is(err, errLocked) {
			return err
		}
		if err != nil {
			s.config.Log.Error(err, "going on without a disk", "dir", dir)
			causes = append(causes, err)
			s.unusable = append(s.unusable, err.Error())
			continue
		}
		s.disks = append(s.disks, disk)
		s.load(uint8(len(s.disks) - 1))
	}
	if len(s.disks) == 0 {
		return errors.Join(causes...)
	}
	return nil
}

// Close releases the disks. Nothing else may be using the store.
func (s *Store) Close() {
	s.stopChecker()
	s.markClosed()
	s.mu.Lock()
	defer s.unlockDisks()
	defer s.unlock()
	s.files.clear()
}

func (s *Store) unlockDisks() {
	for _, disk := range s.disks {
		_ = disk.lock.Close()
	}
}

// unlock releases mu, then closes the files that left the cache: closing a deleted file can take long.
func (s *Store) unlock() {
	unused := s.files.takeUnused()
	s.mu.Unlock()
	for _, file := range unused {
		_ = file.Close()
	}
}

// lookUp needs mu.
func (s *Store) lookUp(id wire.SegmentID) (entry, bool) {
	shuffle := s.shuffle(id.ShuffleID)
	if shuffle == nil {
		return entry{}, false
	}
	found, ok := shuffle.segments[id.Attempt]
	return found, ok
}

// shuffle needs mu, and gives nil for one that is unknown.
func (s *Store) shuffle(id wire.ShuffleID) *shuffle {
	if app := s.apps[id.AppID]; app != nil {
		return app.shuffles[id.Shuffle]
	}
	return nil
}

// ensureShuffle needs mu.
func (a *app) ensureShuffle(id int32) *shuffle {
	if a.shuffles[id] == nil {
		a.shuffles[id] = &shuffle{segments: map[int64]entry{}}
	}
	return a.shuffles[id]
}

// put needs mu. The entry's bytes are already counted.
func (s *Store) put(shuffle *shuffle, id wire.SegmentID, added entry) {
	s.forget(shuffle, id)
	s.serial++
	added.serial = s.serial
	shuffle.segments[id.Attempt], shuffle.inventory = added, nil
	s.segments.Add(1)
}

// forget needs mu.
func (s *Store) forget(shuffle *shuffle, id wire.SegmentID) {
	if old, ok := shuffle.segments[id.Attempt]; ok {
		delete(shuffle.segments, id.Attempt)
		shuffle.inventory = nil
		s.segments.Add(-1)
		s.used.Add(-old.size)
		s.files.evict(id)
	}
}

func newLRU[K comparable, V any](size int, onEvict func(K, V)) *simplelru.LRU[K, V] {
	cache, err := simplelru.NewLRU(size, onEvict)
	if err != nil {
		panic(err) // Only a size below 1 fails.
	}
	return cache
}
