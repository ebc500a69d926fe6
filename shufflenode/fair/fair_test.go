package fair

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachTenantThatTakesAllLeavesSomeToTheNext(t *testing.T) {
	budget := NewBudget(64)
	for tenant, want := range []int{64, 21, 7, 2, 1, 1, 0} {
		got := 0
		for budget.TryAcquire(fmt.Sprint(tenant), 1) {
			got++
		}
		assert.Equal(t, want, got)
	}
}

func TestTenantsThatBothWaitEndUpEven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(64)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var workers sync.WaitGroup
		var turns [2]atomic.Int64
		for tenant, count := range []int{1000, 50} {
			for range count {
				workers.Go(func() {
					for name := fmt.Sprint(tenant); ctx.Err() == nil && budget.Acquire(ctx, name, 1) == nil; budget.Release(name, 1) {
						turns[tenant].Add(1)
						time.Sleep(100 * time.Millisecond)
					}
				})
			}
			synctest.Wait()
		}
		workers.Wait()
		assert.InEpsilon(t, turns[0].Load(), turns[1].Load(), 0.1)
		assert.Empty(t, budget.accounts)
		assert.EqualValues(t, 96, budget.free)
	})
}

func TestWhoseConnectionMakesRoom(t *testing.T) {
	type seat struct {
		source, party string
		busy          bool
		then          time.Duration
	}
	for name, c := range map[string]struct {
		seats []seat
		loser int
	}{
		"the largest party's":      {[]seat{{party: "a"}, {party: "b", busy: true}, {party: "b", busy: true}, {source: "x"}}, 2},
		"idle before busy":         {[]seat{{party: "b", busy: true}, {party: "b"}, {party: "b"}, {party: "b", busy: true}}, 1},
		"stale before all":         {[]seat{{party: "b", busy: true}, {party: "a", then: time.Minute}, {party: "b"}}, 1},
		"strangers count together": {[]seat{{party: "a"}, {party: "a"}, {source: "x"}, {source: "y"}, {source: "z"}}, 2},
		"the largest source's":     {[]seat{{source: "x"}, {source: "y", busy: true}, {source: "y"}}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			seats := NewSeats(len(c.seats), nil)
			var evicted []int
			var taken []*Seat
			for i, s := range c.seats {
				taken = append(taken, seats.Take(s.source, func() { evicted = append(evicted, i) }))
				if taken[i].SetBusy(s.busy); s.party != "" {
					taken[i].SetParty(s.party)
				}
				time.Sleep(time.Millisecond + s.then)
			}
			for _, seat := range append(taken, seats.Take("new", nil)) {
				seat.SetParty("late")
				seat.Leave()
			}
			assert.Equal(t, []int{c.loser}, evicted, name)
			assert.Empty(t, seats.parties)
			assert.Zero(t, seats.strangers)
		})
	}
}

func TestALaneGetsOneAllowanceARoundHoweverManyWait(t *testing.T) {
	rounds, err := NewRounds()
	require.NoError(t, err)
	defer rounds.Close()
	var lane Lane
	var workers sync.WaitGroup
	for range 500 {
		workers.Go(func() { rounds.Work(t.Context(), &lane, rounds.allowance*maxStretch) })
	}
	workers.Wait()
	rounds.mu.Lock()
	defer rounds.mu.Unlock()
	assert.EqualValues(t, 499, rounds.number)
	assert.True(t, rounds.spend(new(Lane), 1), "another lane does not wait")
}

func TestAClosedConnectionLeavesItsLaneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A round that does not end stands for a node that is too busy to keep up with a flood.
		rounds := &Rounds{turning: true}
		seats := NewSeats(100, rounds)
		var waiting atomic.Int64
		var last *Seat
		for range 1000 {
			life, end := context.WithCancel(t.Context())
			seat := seats.Take("flood", end)
			last = seat
			go func() {
				waiting.Add(1)
				defer waiting.Add(-1)
				seat.Work(life, 1)
			}()
			time.Sleep(time.Millisecond)
		}
		synctest.Wait()
		assert.EqualValues(t, 100, waiting.Load())
		assert.Equal(t, 100, last.party.Load().lane.waiters.Len())
		assert.Len(t, rounds.backlog, 1)
	})
}
