package tier

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

func addPack(c *catalog, id wire.ShuffleID, first int64, members int) key {
	pack := &segment.Pack{Members: make([]segment.Member, members)}
	for i := range pack.Members {
		pack.Members[i].Attempt = first + int64(i)
	}
	key := newKey(id, pack.Members, 1)
	c.add(key, pack, markListed)
	return key
}

func TestForgettingAnObjectCostsNothingForTheOthersAndLeavesItsTwin(t *testing.T) {
	c, id := newCatalog(), wire.ShuffleID{}
	var keys []key
	for number := range int64(200) {
		keys = append(keys, addPack(c, id, number*10, 10))
	}
	twin := addPack(c, id, 0, 10)
	c.locate(id, []int64{0}, time.Time{})
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		c.forget(keys[0])
		keys = keys[1:]
	}))
	found, unknown := c.locate(id, []int64{5, 15, 1995}, time.Time{})
	assert.Equal(t, twin, found[0].Object.key)
	assert.Equal(t, []int64{15}, unknown)
}

func TestTrimmingSparesTheShufflesOfALeavingNode(t *testing.T) {
	c, ids := newCatalog(), []wire.ShuffleID{{Shuffle: 1}, {Shuffle: 2}}
	// One pack under many names fills the catalog at little cost.
	pack := &segment.Pack{Members: make([]segment.Member, segment.MaxMembers)}
	for _, id := range ids {
		for range maxCatalogBytes/pack.Footprint() + 1 {
			c.add(newKey(id, pack.Members, 1), pack, markListed)
		}
	}
	c.trim(ids)
	assert.Len(t, c.shelves, 2)
	c.trim(nil)
	assert.Len(t, c.shelves, 1)
}
