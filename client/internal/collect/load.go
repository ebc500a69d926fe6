package collect

import (
	"encoding/binary"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const (
	entrySize = 16
	lookahead = 32
	cacheLine = 64
)

// entry stands for a record while it is sorted.
type entry struct {
	prefix       uint64
	offset, size uint32
}

// load is the records that filled the buffer once.
type load struct {
	memory     []byte
	start, end int
	entries    []entry
	// counts has the records per partition, and after arrange the end of each partition's entries.
	counts []uint32
}

// arrange makes the entries, and puts them in order.
func (l *load) arrange(order records.Order) {
	var total uint32
	for partition, count := range l.counts {
		l.counts[partition] = total
		total += count
	}
	l.entries = l.entries[:total]
	var record records.Record
	for offset := l.start; offset < l.end; {
		tag := binary.LittleEndian.Uint32(l.memory[offset:])
		offset += tagSize
		size := record.Parse(l.memory[offset:])
		if tag&replaced == 0 {
			next := &l.counts[tag&^closed]
			l.entries[*next] = entry{records.Prefix(record.Key), uint32(offset), uint32(size)}
			*next++
		}
		offset += size
	}
	if order == records.Unordered {
		return
	}
	sorter := sorter{memory: l.memory, order: order}
	var start uint32
	for _, end := range l.counts {
		sorter.sort(l.entries[start:end], position{})
		start = end
	}
}

func (l *load) open() records.Source { return &loadReader{load: l} }

type loadReader struct {
	*load
	next    uint32
	record  records.Record
	touched byte
}

func (r *loadReader) Next() (*records.Record, error) {
	if int(r.next) == len(r.entries) {
		return nil, nil
	}
	if r.next%lookahead == 0 {
		r.touch(r.entries[r.next:min(int(r.next)+lookahead, len(r.entries))])
	}
	for r.next == r.counts[r.record.Partition] {
		r.record.Partition++
	}
	r.record.Parse(r.memory[r.entries[r.next].offset:])
	r.next++
	return &r.record, nil
}

// touch has the processor fetch scattered records side by side, instead of waiting for each in turn.
func (r *loadReader) touch(entries []entry) {
	var sum byte
	for _, e := range entries {
		sum += r.memory[e.offset] + r.memory[e.offset+min(e.size-1, cacheLine)] + r.memory[e.offset+e.size-1]
	}
	r.touched = sum
}
