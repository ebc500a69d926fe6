package fair

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A connection that has been unused for this long is the first to go, whoever has it.
	staleAfter = 10 * time.Second
	// So few connections crowd nobody out, and go without the cost of rounds.
	unpacedSeats = 16
)

// Seats bounds connections. It never turns a new one away, since nothing is known of it yet. It closes another:
// one that is stale, or else one of the party that has the most. All strangers together count as one party.
type Seats struct {
	limit  int
	rounds *Rounds

	mu        sync.Mutex
	taken     []*Seat
	parties   map[partyName]*party
	strangers int
}

type partyName struct {
	name     string
	stranger bool
}

type party struct {
	partyName
	seats atomic.Int64
	lane  Lane
}

// Seat is one connection's place.
type Seat struct {
	seats *Seats
	evict func()
	party atomic.Pointer[party]

	// These need the lock. The index is -1 once the seat is given up.
	index int
	busy  bool
	since time.Time
}

// NewSeats paces its parties with the rounds.
func NewSeats(limit int, rounds *Rounds) *Seats {
	return &Seats{limit: limit, rounds: rounds, parties: map[partyName]*party{}}
}

// Take seats a stranger from a source address. Evict must close its connection without waiting.
func (s *Seats) Take(source string, evict func()) *Seat {
	seat := &Seat{seats: s, evict: evict, since: time.Now()}
	s.mu.Lock()
	if len(s.taken) >= s.limit {
		loser := s.leastDeserving()
		s.remove(loser)
		defer loser.evict()
	}
	seat.index, s.taken = len(s.taken), append(s.taken, seat)
	s.join(seat, partyName{source, true})
	s.mu.Unlock()
	return seat
}

func (s *Seats) leastDeserving() *Seat {
	stale := time.Now().Add(-staleAfter)
	loser := s.taken[0]
	for _, seat := range s.taken {
		if !seat.busy && seat.since.Before(stale) {
			return seat
		}
		if s.goesBefore(seat, loser) {
			loser = seat
		}
	}
	return loser
}

func (s *Seats) goesBefore(a, b *Seat) bool {
	ours, theirs := a.party.Load(), b.party.Load()
	if ours != theirs {
		ourCount, theirCount := s.count(ours, theirs), s.count(theirs, ours)
		if ourCount != theirCount {
			return ourCount > theirCount
		}
	}
	switch {
	case ours.stranger || theirs.stranger:
		return a.since.Before(b.since)
	case a.busy != b.busy:
		return b.busy
	case a.busy:
		// The newest request has the least work to lose.
		return a.since.After(b.since)
	}
	return a.since.Before(b.since)
}

func (s *Seats) count(p, against *party) int64 {
	if p.stranger && !against.stranger {
		return int64(s.strangers)
	}
	return p.seats.Load()
}

func (s *Seats) join(seat *Seat, name partyName) {
	if s.parties[name] == nil {
		s.parties[name] = &party{partyName: name}
	}
	seat.party.Store(s.parties[name])
	s.add(seat, 1)
}

func (s *Seats) add(seat *Seat, change int) {
	p := seat.party.Load()
	if p.stranger {
		s.strangers += change
	}
	if p.seats.Add(int64(change)) == 0 {
		delete(s.parties, p.partyName)
	}
}

func (s *Seats) remove(seat *Seat) {
	last := len(s.taken) - 1
	s.taken[seat.index], s.taken[last].index = s.taken[last], seat.index
	s.taken[last] = nil
	s.taken, seat.index = s.taken[:last], -1
	s.add(seat, -1)
}

// change ignores a seat that is given up.
func (s *Seat) change(apply func()) {
	s.seats.mu.Lock()
	defer s.seats.mu.Unlock()
	if s.index >= 0 {
		apply()
	}
}

// Leave gives the seat up. It can be called again.
func (s *Seat) Leave() { s.change(func() { s.seats.remove(s) }) }

// SetBusy says whether a request is under way.
func (s *Seat) SetBusy(busy bool) { s.change(func() { s.busy, s.since = busy, time.Now() }) }

// SetParty counts the seat as that of a caller who is known.
func (s *Seat) SetParty(name string) {
	if known := (partyName{name: name}); s.party.Load().partyName != known {
		s.change(func() {
			s.seats.add(s, -1)
			s.seats.join(s, known)
		})
	}
}

// Work returns when it is the party's turn to do so many units: see Rounds.
func (s *Seat) Work(life context.Context, units int) {
	if p := s.party.Load(); p.seats.Load() > unpacedSeats {
		s.seats.rounds.Work(life, &p.lane, units)
	}
}
