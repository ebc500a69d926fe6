package collect

import (
	"context"
	"encoding/binary"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

// In the buffer, a tag with the partition and these flags precedes each record.
const (
	tagSize = 4
	// replaced marks a record whose total has moved, because its length changed.
	replaced = 1 << 31
	// closed marks a record that takes no more values.
	closed = 1 << 30
)

// Collector takes records in any order, and gives them back by partition and in the order of its options.
// After an error it can only be closed.
type Collector struct {
	buffer
	// counts has this load's records per partition, and spareCounts serves the load that is being spilled.
	counts, spareCounts []uint32
	folder              *folder
}

// NewCollector makes a collector that combines, if at all, after sorting.
func NewCollector(ctx context.Context, partitions int, options Options) *Collector {
	return &Collector{buffer: newBuffer(ctx, options), counts: make([]uint32, partitions)}
}

// Add copies a record.
func (c *Collector) Add(partition int32, key, value []byte) error {
	if c.folder != nil {
		return c.fold(partition, key, value)
	}
	_, err := c.store(uint32(partition), key, value)
	return err
}

// store gives the offset of the record in the buffer, or -1 if it is too large for that and became a run of its own.
func (c *Collector) store(tag uint32, key, value []byte) (int, error) {
	size := tagSize + records.Size(key, value)
	partition := tag &^ closed
	if !c.fits(size + entrySize) {
		if size+entrySize > c.threshold {
			return -1, c.spillAlone(&records.Record{Partition: int32(partition), Key: key, Value: value})
		}
		if err := c.spill(); err != nil {
			return -1, err
		}
	}
	offset, err := c.take(size, entrySize)
	if err != nil {
		return -1, err
	}
	binary.LittleEndian.PutUint32(c.memory[offset:], tag)
	records.Append(c.memory[offset+tagSize:][:0], key, value)
	c.counts[partition]++
	return offset, nil
}

func (c *Collector) spill() error {
	// The spare counts are free only now.
	if err := c.awaitSpill(); err != nil {
		return err
	}
	full := c.seal()
	if c.spareCounts == nil {
		c.spareCounts = make([]uint32, len(c.counts))
	}
	c.counts, c.spareCounts = c.spareCounts, c.counts
	clear(c.counts)
	if c.folder != nil {
		c.folder.table.reset()
	}
	return c.startSpill(func() error {
		full.arrange(c.runs.Order)
		return c.runs.Spill(full.open())
	})
}

func (c *Collector) seal() *load {
	start, end, reserved := c.load()
	return &load{memory: c.memory, start: start, end: end, entries: view[entry](reserved), counts: c.counts}
}

func (c *Collector) spillAlone(record *records.Record) error {
	if err := c.awaitSpill(); err != nil {
		return err
	}
	return c.runs.Spill(&single{record})
}

type single struct{ record *records.Record }

func (s *single) Next() (record *records.Record, _ error) {
	record, s.record = s.record, nil
	return record, nil
}

// finish arranges the last load, which stays in memory, while the spill before it ends.
func (c *Collector) finish() (*load, error) {
	last := c.seal()
	last.arrange(c.runs.Order)
	if err := c.awaitSpill(); err != nil {
		return nil, err
	}
	return last, c.runs.Narrow()
}

// Drain ends the collecting, and gives all records once. Totals that were never spilled come in no order.
func (c *Collector) Drain() (records.Source, error) {
	if c.folder != nil && !c.folder.splitKeys && c.spilled == nil && c.runs.IsEmpty() {
		last := c.seal()
		last.arrange(records.Unordered)
		return last.open(), nil
	}
	last, err := c.finish()
	if err != nil {
		return nil, err
	}
	return c.runs.Open(last.open()), nil
}

// Settle ends the collecting, and gives a way to read all records any number of times, one reading at a time.
// All combining is over by then, so each reading gives the same bytes, at a steady pace.
func (c *Collector) Settle() (open func() records.Source, err error) {
	last, err := c.finish()
	if err != nil {
		return nil, err
	}
	if c.runs.Combine != nil {
		return func() records.Source { return c.runs.Open() }, c.runs.Collapse(last.open())
	}
	return func() records.Source { return c.runs.Open(last.open()) }, nil
}
