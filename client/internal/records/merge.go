package records

import "math"

const exhausted = math.MaxInt32

// merger is a tournament heap: each inner node holds the loser of its match, so a record costs one match per level.
type merger struct {
	order   Order
	sources []Source
	heads   []head
	// losers[0] is the winner. The leaf of source i is node len(sources)+i.
	losers  []int
	started bool
}

// head is a source's next record, with enough of it at hand to decide most matches.
type head struct {
	partition int32
	prefix    uint64
	record    *Record
}

// Merge joins sources that are in the given order into one that is. The same sources always give the same stream.
func Merge(order Order, sources []Source) Source {
	switch len(sources) {
	case 0:
		return &Pieces{}
	case 1:
		return sources[0]
	}
	return &merger{order: order, sources: sources, heads: make([]head, len(sources)), losers: make([]int, len(sources))}
}

func (m *merger) Next() (*Record, error) {
	if !m.started {
		return m.start()
	}
	heads, losers := m.heads, m.losers
	winner := losers[0]
	if err := m.advance(winner); err != nil {
		return nil, err
	}
	for node := (len(heads) + winner) / 2; node > 0; node /= 2 {
		rival := losers[node]
		a, b := &heads[rival], &heads[winner]
		// The outcome is as good as random, so it is kept out of branches.
		var swap int
		if a.prefix < b.prefix {
			swap = -1
		}
		if a.partition != b.partition || a.prefix == b.prefix {
			if swap = 0; m.precedes(rival, winner) {
				swap = -1
			}
		}
		swap &= rival ^ winner
		losers[node], winner = rival^swap, winner^swap
	}
	losers[0] = winner
	return heads[winner].record, nil
}

func (m *merger) start() (*Record, error) {
	for i := range m.sources {
		if err := m.advance(i); err != nil {
			return nil, err
		}
	}
	m.started = true
	m.losers[0] = m.play(1)
	return m.heads[m.losers[0]].record, nil
}

// play holds all matches below a node, and gives their winner.
func (m *merger) play(node int) int {
	if node >= len(m.heads) {
		return node - len(m.heads)
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	if m.precedes(loser, winner) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

func (m *merger) advance(source int) error {
	record, err := m.sources[source].Next()
	switch {
	case record == nil:
		m.heads[source] = head{partition: exhausted}
	case m.order == Unordered:
		m.heads[source] = head{record.Partition, uint64(source), record}
	default:
		m.heads[source] = head{record.Partition, Prefix(record.Key), record}
	}
	return err
}

func (m *merger) precedes(i, j int) bool {
	a, b := &m.heads[i], &m.heads[j]
	switch {
	case a.partition != b.partition:
		return a.partition < b.partition
	case a.prefix != b.prefix:
		return a.prefix < b.prefix
	default:
		return a.record != nil && m.order.Compare(a.record, b.record) < 0
	}
}
