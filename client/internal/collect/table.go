package collect

const firstTableSize = 1 << 10

// slot leads from a hash to a record in the buffer. The zero slot is empty.
type slot struct{ hash, offsetPlusOne uint32 }

func (s *slot) isEmpty() bool { return s.offsetPlusOne == 0 }

func (s *slot) offset() int { return int(s.offsetPlusOne - 1) }

// table is an open-addressed hash table. It starts small, to stay in the processor's cache, and doubles by moving
// between two areas, of which the second is half the first.
type table struct {
	areas    [2][]slot
	halvings int
	slots    []slot
	filled   int
}

func newTable(memory []byte) table {
	all := view[slot](memory)
	split := len(all) / 3 * 2
	t := table{areas: [2][]slot{all[:split], all[split:]}}
	for split>>t.halvings > firstTableSize {
		t.halvings++
	}
	t.move()
	return t
}

func (t *table) home(hash uint32) int { return int(uint64(hash) * uint64(len(t.slots)) >> 32) }

func (t *table) after(at int) int {
	if at++; at == len(t.slots) {
		return 0
	}
	return at
}

// put fills a slot, and says whether there is room for another.
func (t *table) put(place *slot, hash uint32, offset int) bool {
	if place.isEmpty() {
		t.filled++
	}
	*place = slot{hash, uint32(offset) + 1}
	if t.halvings > 0 && 2*t.filled > len(t.slots) {
		t.halvings--
		t.move()
	}
	return 4*t.filled < 3*len(t.slots)
}

func (t *table) move() {
	old := t.slots
	t.slots = t.areas[t.halvings%2][:len(t.areas[0])>>t.halvings]
	clear(t.slots)
	for _, moving := range old {
		if !moving.isEmpty() {
			at := t.home(moving.hash)
			for !t.slots[at].isEmpty() {
				at = t.after(at)
			}
			t.slots[at] = moving
		}
	}
}

func (t *table) reset() {
	clear(t.slots)
	t.filled = 0
}
