package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// A daemon may wait 3 s for silent nodes, after waiting for other searches.
	searchTimeout = 15 * time.Second
	maxMoves      = 200_000
	// A reader that waits for a node looks again sooner than this, even if each look stalls.
	forgetAbsenceAfter = wire.ClientStall + searchTimeout
)

// Search is the outcome of asking a daemon to look for segments on all nodes.
type Search struct {
	Answered bool
	// Busy is the refusal of a search that is unanswered only for now.
	Busy error
	// Found has the holders by attempt.
	Found  map[int64][]string
	Silent []string
}

// Search looks for segments, of which the first was written to the given holders.
func (c *Cluster) Search(ctx context.Context, shuffle wire.ShuffleID, attempts []int64, holders []string) *Search {
	search := &Search{Found: map[int64][]string{}}
	deadline := time.Now().Add(searchTimeout)
	for _, node := range c.View().SearchOrder(holders) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
		var answer wire.Locations
		err := c.control(ctx, node, searchTimeout, func(ctx context.Context) (err error) {
			answer, err = c.Client.Locate(ctx, node.URL, shuffle, attempts)
			return err
		})
		if wire.CodeOf(err) == wire.Busy {
			search.Busy = err
		}
		if err != nil {
			continue
		}
		for _, group := range answer.Found {
			for _, attempt := range group.Attempts {
				if len(group.Holders) > 0 {
					search.Found[attempt] = group.Holders
				}
			}
		}
		search.Answered, search.Busy, search.Silent = true, nil, answer.Silent
		c.moves.add(search.Found)
		break
	}
	return search
}

// Doubt has a holder verify its file, so that repair replaces it if it is damaged.
func (c *Cluster) Doubt(ctx context.Context, node wire.Member, id wire.SegmentID) {
	// The read goes on without it, and the next reader reports the damage again.
	_ = c.control(ctx, node, controlTimeout, func(ctx context.Context) error { return c.Client.Doubt(ctx, node.URL, id) })
}

// moves has, by attempt, the holders that a search found. It only saves searches, so it may be cleared.
type moves struct {
	mu      sync.RWMutex
	holders map[int64][]string
}

func (m *moves) add(found map[int64][]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.holders == nil || len(m.holders)+len(found) > maxMoves {
		m.holders = map[int64][]string{}
	}
	maps.Copy(m.holders, found)
}

// LastSeen gives the holders that a search last found for an attempt, or nil.
func (c *Cluster) LastSeen(attempt int64) []string {
	c.moves.mu.RLock()
	defer c.moves.mu.RUnlock()
	return c.moves.holders[attempt]
}

// absences says since when readers have been waiting for each node, so that one's wait spares the others theirs.
type absences struct {
	mu     sync.Mutex
	byNode map[string]absence
}

type absence struct{ began, lastNoticed time.Time }

func (a *absences) end(node string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byNode, node)
}

// AreGone notes that the nodes are away, and says whether each has been for LostAfter.
func (c *Cluster) AreGone(nodes []string) bool {
	a, now := &c.absences, time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byNode == nil {
		a.byNode = map[string]absence{}
	}
	// When nobody has looked for a while, the node may have been back in between.
	maps.DeleteFunc(a.byNode, func(_ string, away absence) bool { return now.Sub(away.lastNoticed) > forgetAbsenceAfter })
	for _, node := range nodes {
		away := a.byNode[node]
		start(&away.began)
		a.byNode[node] = absence{away.began, now}
	}
	return !slices.ContainsFunc(nodes, func(node string) bool { return time.Since(a.byNode[node].began) < c.LostAfter })
}
