package collect

import (
	"math/bits"
	"slices"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const (
	maxInsertionSort = 24
	maxRadixBits     = 8
	// Past so many equal bytes, comparing whole fields is quicker than another prefix, and it bounds the recursion.
	maxRadixDepth = 10 * records.PrefixBytes
)

// position is where in their records the entries' prefixes start. The records agree on all that comes before.
type position struct {
	inValue bool
	depth   int
}

// sorter is an in-place radix sort from the most significant bits. It reads a record only to break a tie of prefixes.
type sorter struct {
	memory []byte
	order  records.Order
}

func (s *sorter) sort(entries []entry, at position) {
	if len(entries) <= maxInsertionSort {
		s.insertionSort(entries, at)
		return
	}
	var differing uint64
	for i := range entries {
		differing |= entries[i].prefix ^ entries[0].prefix
	}
	if differing == 0 {
		s.breakTie(entries, at)
		return
	}
	width := min(maxRadixBits, bits.Len(uint(len(entries))))
	var ends [1 << maxRadixBits]uint32
	distribute(entries, uint(max(bits.Len64(differing)-width, 0)), ends[:1<<width])
	var start uint32
	for _, end := range ends[:1<<width] {
		if end-start > 1 {
			s.sort(entries[start:end], at)
		}
		start = end
	}
}

// distribute groups entries by some bits of their prefixes, and fills in where each group ends.
func distribute(entries []entry, shift uint, ends []uint32) {
	mask := uint64(len(ends) - 1)
	for i := range entries {
		ends[entries[i].prefix>>shift&mask]++
	}
	var next [1 << maxRadixBits]uint32
	var total uint32
	for group, count := range ends {
		next[group] = total
		total += count
		ends[group] = total
	}
	// Each swap settles one entry. Unlike following a cycle, the swaps of a sweep do not wait for each other.
	for unsettled := true; unsettled; {
		unsettled = false
		for group, end := range ends {
			for i := next[group]; i < end; i++ {
				target := &next[uint8(entries[i].prefix>>shift&mask)]
				entries[i], entries[*target] = entries[*target], entries[i]
				*target++
			}
			unsettled = unsettled || next[group] < end
		}
	}
}

func (s *sorter) insertionSort(entries []entry, at position) {
	tied := false
	for i := 1; i < len(entries); i++ {
		moving, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > moving.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = moving
		tied = tied || j > 0 && entries[j-1].prefix == moving.prefix
	}
	for start := 0; tied && start < len(entries); {
		end := start + 1
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		if end-start > 1 {
			s.breakTie(entries[start:end], at)
		}
		start = end
	}
}

// breakTie sorts entries whose prefixes are equal.
func (s *sorter) breakTie(entries []entry, at position) {
	switch {
	case records.IsCut(entries[0].prefix):
		at.depth += records.PrefixBytes
	case !at.inValue && s.order == records.ByKeyAndValue:
		at = position{inValue: true}
	default:
		return
	}
	var a, b records.Record
	if at.depth > maxRadixDepth {
		slices.SortFunc(entries, func(x, y entry) int {
			a.Parse(s.memory[x.offset:])
			b.Parse(s.memory[y.offset:])
			return s.order.Compare(&a, &b)
		})
		return
	}
	for i := range entries {
		a.Parse(s.memory[entries[i].offset:])
		field := a.Key
		if at.inValue {
			field = a.Value
		}
		entries[i].prefix = records.Prefix(field[at.depth:])
	}
	s.sort(entries, at)
}
