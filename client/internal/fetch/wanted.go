package fetch

import (
	"slices"

	"shuffleboard.dev/shuffleboard/client/internal/cluster"
	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// A bad chunk may have been damaged on the way, so a copy gets a second chance.
const chances = 2

// wanted is how far a download has got with a segment.
type wanted struct {
	*Segment
	position segment.Position
	// taken counts the bytes of whole, verified chunks, headers included.
	taken int64
	// passed counts the request's partitions whose blocks have begun, or are empty and lie behind.
	passed   int
	complete bool
	// strikes is by URL, since a name that has moved may lead to a good copy after all.
	strikes map[string]int
}

func newWanted(s *Segment) *wanted {
	return &wanted{Segment: s, position: segment.Position{Attempt: s.Attempt}}
}

func (w *wanted) strike(node wire.Member, count int) {
	if w.strikes == nil {
		w.strikes = map[string]int{}
	}
	w.strikes[node.URL] += count
}

func (w *wanted) isRuledOut(node wire.Member) bool { return w.strikes[node.URL] >= chances }

// nextBlock gives the place among Sizes of the next block that is not empty, or their number.
func (w *wanted) nextBlock() int {
	next := w.passed
	for next < len(w.Sizes) && w.Sizes[next] == 0 {
		next++
	}
	return next
}

// places lists the nodes that may have a copy, the likeliest first.
func (s *Segment) places(c *cluster.Cluster) []string {
	found := c.LastSeen(s.Attempt)
	if found == nil {
		return s.Holders
	}
	// A search leaves out a damaged copy, whose other chunks may still be needed.
	places := slices.Clip(found)
	for _, holder := range s.Holders {
		if !slices.Contains(found, holder) {
			places = append(places, holder)
		}
	}
	return places
}
