package shufflenode

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/shufflenode/fair"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	maxSearchSize = 2 << 20
	// A result is kept for this long, so that a stage's reducers share one search.
	searchFreshFor = time.Second
	maxSearches    = 16
)

// searches holds each shuffle's search that is under way or has just finished.
type searches struct {
	turns  *fair.Budget
	mu     sync.Mutex
	latest map[wire.ShuffleID]*sharedSearch
}

type sharedSearch struct {
	began time.Time
	done  chan struct{}
	survey.Whereabouts
}

func newSearches() *searches {
	return &searches{turns: fair.NewBudget(maxSearches), latest: map[wire.ShuffleID]*sharedSearch{}}
}

// join gives the shuffle's latest search, or starts one if there is none but the outdated.
func (s *searches) join(shuffle wire.ShuffleID, outdated *sharedSearch, run func() survey.Whereabouts) (*sharedSearch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.latest[shuffle]; latest != nil && latest != outdated {
		return latest, nil
	}
	if !s.turns.TryAcquire(shuffle.Namespace, 1) {
		return nil, wire.Refuse(wire.Busy, "the node is busy with other searches")
	}
	search := &sharedSearch{began: time.Now(), done: make(chan struct{})}
	s.latest[shuffle] = search
	go func() {
		search.Whereabouts = run()
		s.turns.Release(shuffle.Namespace, 1)
		close(search.done)
		time.Sleep(searchFreshFor)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.latest[shuffle] == search {
			delete(s.latest, shuffle)
		}
	}()
	return search, nil
}

func (n *Node) locate(w http.ResponseWriter, r *http.Request) (any, error) {
	asked := time.Now()
	params := params{request: r}
	shuffle := params.shuffle()
	if params.err != nil {
		return nil, params.err
	}
	release, err := n.reserveForSearch(r, maxSearchSize)
	if err != nil {
		return nil, err
	}
	defer release()
	var search wire.Search
	if params.message(w, maxSearchSize, &search); len(search.Attempts) > wire.MaxReadAttempts {
		params.check(fmt.Errorf("a search names at most %d attempts", wire.MaxReadAttempts))
	}
	if params.err != nil {
		return nil, params.err
	}

	run := func() survey.Whereabouts {
		return survey.Search(context.WithoutCancel(r.Context()), n.client, n.membersAndSelf(), shuffle)
	}
	for shared := (*sharedSearch)(nil); ; {
		if shared, err = n.searches.join(shuffle, shared, run); err != nil {
			return nil, err
		}
		<-shared.done
		// Only a search that began after the question may call a segment missing.
		if found := shared.answer(search.Attempts); len(found.Missing) == 0 || !shared.began.Before(asked) {
			n.locateUploaded(r.Context(), shuffle, &found)
			return found, nil
		}
	}
}

// locateUploaded looks in the bucket for what no node holds.
func (n *Node) locateUploaded(ctx context.Context, shuffle wire.ShuffleID, locations *wire.Locations) {
	if n.tier == nil || len(locations.Missing) == 0 {
		return
	}
	attempts := locations.Missing
	found, err := n.tier.Find(ctx, shuffle, attempts)
	locations.Missing = []int64{}
	groups := map[*tier.Object]int{}
	for i, at := range found {
		if at.Object == nil {
			locations.Missing = append(locations.Missing, attempts[i])
			continue
		}
		if _, known := groups[at.Object]; !known {
			groups[at.Object] = len(locations.Found)
			locations.Found = append(locations.Found, wire.Located{Holders: n.tier.Servers(at.Object, locations.Silent)})
		}
		group := &locations.Found[groups[at.Object]]
		group.Attempts = append(group.Attempts, attempts[i])
	}
	// What the node remembers of a failing bucket cannot be read now either, and is worth waiting for.
	if err != nil || len(groups) > 0 && n.tier.Problem() != "" {
		locations.Silent = append(locations.Silent, wire.ObjectStoreName)
	}
}

func (s *sharedSearch) answer(attempts []int64) wire.Locations {
	locations := wire.Locations{Found: []wire.Located{}, Missing: []int64{}, Silent: append([]string{}, s.Silent...)}
	groups := map[string]int{}
	for _, attempt := range attempts {
		holders := s.Holders[attempt]
		if len(holders) == 0 {
			locations.Missing = append(locations.Missing, attempt)
			continue
		}
		key := strings.Join(holders, ",")
		if _, known := groups[key]; !known {
			groups[key] = len(locations.Found)
			locations.Found = append(locations.Found, wire.Located{Holders: holders})
		}
		group := &locations.Found[groups[key]]
		group.Attempts = append(group.Attempts, attempt)
	}
	return locations
}

// membersAndSelf covers the moments in which Kubernetes does not list this node: before it is ready, and as it stops.
func (n *Node) membersAndSelf() []wire.Member {
	members := n.peers.all()
	if slices.ContainsFunc(members, func(m wire.Member) bool { return m.Name == n.name }) {
		return members
	}
	return append(slices.Clip(members), wire.Member{Name: n.name, URL: n.ownURL})
}
