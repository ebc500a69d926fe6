package tier

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// maxCatalogBytes bounds what a node remembers of the bucket. What it forgets, it lists again when it is needed.
const maxCatalogBytes = 64 << 20

// Object is a pack in the bucket.
type Object struct {
	// Pack is nil until the object has been opened, and then never changes.
	Pack *segment.Pack
	key  key

	// listedAt is when the object was last known to exist.
	listedAt time.Time
	// assigned says that this node reports the object to the survey.
	assigned bool
	broken   bool
}

// Location is a segment in the bucket. Its Object is nil for one that is not there.
type Location struct {
	Object *Object
	Member int
}

// catalog is what the node knows of the bucket: the objects that it wrote, read, or was assigned.
type catalog struct {
	mu      sync.Mutex
	shelves map[wire.ShuffleID]*shelf
	// losses changes whenever an object is forgotten.
	losses uint64
}

// shelf has the objects of one shuffle.
type shelf struct {
	objects map[string]*Object
	// segments is nil from the loss of an object until it is next needed, so that losing thousands rebuilds it once.
	segments  map[int64]Location
	inventory wire.Inventory
	usedAt    time.Time

	// searching is held by one reader at a time, so that the others share its listing, which began at searchedAt.
	searching  *semaphore.Weighted
	searchedAt time.Time
}

func newCatalog() *catalog { return &catalog{shelves: map[wire.ShuffleID]*shelf{}} }

// with runs a function on a shuffle's shelf, which it makes if need be.
func (c *catalog) with(id wire.ShuffleID, use func(*shelf)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shelves[id] == nil {
		c.shelves[id] = &shelf{objects: map[string]*Object{}, searching: semaphore.NewWeighted(1)}
	}
	c.shelves[id].usedAt = time.Now()
	use(c.shelves[id])
}

// add notes an object that exists. The pack is nil if it has not been opened.
func (c *catalog) add(key key, pack *segment.Pack, change func(*Object)) {
	c.with(key.shuffle, func(s *shelf) {
		object := s.objects[key.name]
		if object == nil {
			object = &Object{key: key}
			s.objects[key.name] = object
		}
		if change(object); pack != nil && object.Pack == nil {
			if object.Pack, s.inventory = pack, nil; s.segments != nil {
				s.index(object)
			}
		}
	})
}

func (s *shelf) index(object *Object) {
	for number, member := range object.Pack.Members {
		s.segments[member.Attempt] = Location{object, number}
	}
}

func (s *shelf) located() map[int64]Location {
	if s.segments == nil {
		s.segments = map[int64]Location{}
		for _, object := range s.objects {
			if object.Pack != nil {
				s.index(object)
			}
		}
	}
	return s.segments
}

// drop needs mu.
func (c *catalog) drop(s *shelf, name string) {
	if object := s.objects[name]; object != nil && object.Pack != nil {
		c.losses++
		s.segments, s.inventory = nil, nil
	}
	delete(s.objects, name)
}

// forget drops an object that has left the bucket.
func (c *catalog) forget(key key) { c.with(key.shuffle, func(s *shelf) { c.drop(s, key.name) }) }

// forgetUnlisted drops the objects with a prefix that a listing, which began at the given time, has not shown.
func (c *catalog) forgetUnlisted(id wire.ShuffleID, prefix string, began time.Time) {
	c.with(id, func(s *shelf) {
		for name, object := range s.objects {
			if strings.HasPrefix(name, prefix) && object.listedAt.Before(began) {
				c.drop(s, name)
			}
		}
	})
}

// locate returns the attempts that it does not know, too. Objects last seen before freshSince do not count.
func (c *catalog) locate(id wire.ShuffleID, attempts []int64, freshSince time.Time) (found []Location, unknown []int64) {
	found = make([]Location, len(attempts))
	c.with(id, func(s *shelf) {
		for i, attempt := range attempts {
			if at, known := s.located()[attempt]; known && !at.Object.listedAt.Before(freshSince) {
				found[i] = at
			} else {
				unknown = append(unknown, attempt)
			}
		}
	})
	return found, unknown
}

func (o *Object) awaitsOpening() bool { return o.Pack == nil && !o.broken && !o.key.isMarker() }

// unopened lists the packs with a prefix that may hold one of the attempts.
func (c *catalog) unopened(id wire.ShuffleID, prefix string, attempts []int64) (keys []key) {
	attempts = slices.Sorted(slices.Values(attempts))
	c.with(id, func(s *shelf) {
		for name, object := range s.objects {
			at, _ := slices.BinarySearch(attempts, object.key.oldest)
			if object.awaitsOpening() && strings.HasPrefix(name, prefix) && at < len(attempts) && attempts[at] <= object.key.newest {
				keys = append(keys, object.key)
			}
		}
	})
	return keys
}

func (c *catalog) keys(match func(*Object) bool) (keys []key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, shelf := range c.shelves {
		for _, object := range shelf.objects {
			if match(object) {
				keys = append(keys, object.key)
			}
		}
	}
	return keys
}

func (c *catalog) lossCount() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.losses
}

// trim drops empty shelves, and the least recently used ones beyond the bound, but none of the kept shuffles.
func (c *catalog) trim(kept []wire.ShuffleID) {
	const perObject, perSegment = 256, 64
	c.mu.Lock()
	defer c.mu.Unlock()
	isKept := map[wire.ShuffleID]bool{}
	for _, id := range kept {
		isKept[id] = true
	}
	footprint := 0
	for _, id := range slices.SortedFunc(maps.Keys(c.shelves), func(a, b wire.ShuffleID) int { return c.shelves[b].usedAt.Compare(c.shelves[a].usedAt) }) {
		shelf := c.shelves[id]
		if footprint > maxCatalogBytes && !isKept[id] || len(shelf.objects) == 0 && time.Since(shelf.usedAt) > time.Second {
			delete(c.shelves, id)
			continue
		}
		footprint += perObject*len(shelf.objects) + perSegment*len(shelf.segments)
		for _, object := range shelf.objects {
			if object.Pack != nil {
				footprint += object.Pack.Footprint()
			}
		}
	}
}

// inventories lists the known segments of each shuffle that matches. The caller must not change the lists.
func (c *catalog) inventories(match func(wire.ShuffleID) bool) map[wire.ShuffleID]wire.Inventory {
	c.mu.Lock()
	defer c.mu.Unlock()
	inventories := map[wire.ShuffleID]wire.Inventory{}
	for id, s := range c.shelves {
		if !match(id) || len(s.located()) == 0 {
			continue
		}
		if s.inventory == nil {
			var held []wire.HeldSegment
			for attempt, at := range s.segments {
				member := at.Object.Pack.Members[at.Member]
				held = append(held, wire.HeldSegment{Attempt: attempt, MapIndex: member.MapIndex, Bytes: member.Size()})
			}
			slices.SortFunc(held, func(a, b wire.HeldSegment) int { return cmp.Compare(a.Attempt, b.Attempt) })
			s.inventory = wire.PackInventory(held)
		}
		inventories[id] = s.inventory
	}
	return inventories
}
