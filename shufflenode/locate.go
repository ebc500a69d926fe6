package shufflenode

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	maxSearchSize = 2 << 20
	// An answer that found everything is reused for this long, so that a stage's reducers share one search.
	searchFreshFor = time.Second
	maxSearches    = 16
)

// searches lets callers share the searches of a shuffle. Shuffles share a fixed number of slots, which bounds
// both the searches under way and the results kept.
type searches [maxSearches]struct {
	sync.Mutex
	latest *searchResult
}

type searchResult struct {
	shuffle wire.ShuffleID
	began   time.Time
	survey.Whereabouts
}

func (n *Node) locate(w http.ResponseWriter, r *http.Request) (any, error) {
	asked := time.Now()
	params := params{request: r}
	shuffle := params.shuffle()
	if params.err != nil {
		return nil, params.err
	}
	release, err := n.reserveForRequest(r, maxSearchSize)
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

	slot := &n.searches[(uint32(shuffle.Shuffle)+uint32(shuffle.App[0]))%maxSearches]
	slot.Lock()
	defer slot.Unlock()
	if latest := slot.latest; latest != nil && latest.shuffle == shuffle {
		// Only a search that began after the question may call a segment missing.
		found := latest.answer(search.Attempts)
		if latest.began.After(asked) || len(found.Missing) == 0 && asked.Sub(latest.began) < searchFreshFor {
			return found, nil
		}
	}
	if r.Context().Err() != nil {
		return nil, wire.Refuse(wire.Interrupted, "the client left")
	}
	result := &searchResult{shuffle: shuffle, began: time.Now()}
	result.Whereabouts = survey.Search(context.WithoutCancel(r.Context()), n.client, n.membersAndSelf(), shuffle)
	slot.latest = result
	return result.answer(search.Attempts), nil
}

func (s *searchResult) answer(attempts []int64) wire.Locations {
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
