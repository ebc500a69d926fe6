package collect

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const (
	// One part in tableShare of the memory is for the hash table.
	tableShare = 4
	// A total that keeps growing is copied each time. Past this length the key starts another, or time would be quadratic.
	maxGrowingTotal = 1 << 10
)

// folder combines each record, as it comes, with the one of its key that is in the buffer.
type folder struct {
	combine records.Combiner
	table   table
	seed    maphash.Seed
	total   []byte
	// splitKeys says that some key may have more than one total.
	splitKeys bool
}

// NewFoldingCollector makes a collector that combines through a hash table.
func NewFoldingCollector(ctx context.Context, partitions int, options Options) *Collector {
	table := newTable(Carve(&options.Memory, len(options.Memory)/tableShare))
	c := NewCollector(ctx, partitions, options)
	c.folder = &folder{combine: options.Combine, table: table, seed: maphash.MakeSeed()}
	return c
}

func (c *Collector) fold(partition int32, key, value []byte) error {
	f, tag := c.folder, uint32(partition)
	hash := uint32(maphash.Bytes(f.seed, key)) + tag*0x9e3779b9
	var old records.Record
	place := c.find(hash, tag, key, &old)
	if !place.isEmpty() && c.tagAt(place) == tag {
		f.total = append(f.total[:0], old.Value...)
		value = f.combine(key, f.total, value)
		if len(value) == len(old.Value) {
			copy(old.Value, value)
			return nil
		}
		if err := records.CheckSize(key, value); err != nil {
			return err
		}
		// The result may lie within the total, where this moves it.
		f.total = records.Keep(f.total, value)
		value = f.total
		binary.LittleEndian.PutUint32(c.memory[place.offset():], tag|replaced)
		c.counts[partition]--
		if len(value) > maxGrowingTotal {
			tag |= closed
			f.splitKeys = true
		}
	}

	fromEnd := c.fromEnd
	offset, err := c.store(tag, key, value)
	if offset < 0 {
		return err
	}
	if c.fromEnd != fromEnd {
		place = c.find(hash, uint32(partition), key, &old)
	}
	if f.table.put(place, hash, offset) {
		return nil
	}
	return c.spill()
}

func (c *Collector) tagAt(place *slot) uint32 {
	return binary.LittleEndian.Uint32(c.memory[place.offset():])
}

// find gives the slot of a key and parses its record, or else gives the empty slot where the key belongs.
func (c *Collector) find(hash, partition uint32, key []byte, found *records.Record) *slot {
	table := &c.folder.table
	for at := table.home(hash); ; at = table.after(at) {
		place := &table.slots[at]
		if place.isEmpty() {
			return place
		}
		if place.hash == hash && c.tagAt(place)&^(replaced|closed) == partition {
			if found.Parse(c.memory[place.offset()+tagSize:]); bytes.Equal(found.Key, key) {
				return place
			}
		}
	}
}
