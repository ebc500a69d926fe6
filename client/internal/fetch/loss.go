package fetch

import (
	"context"
	"slices"
	"strings"

	"shuffleboard.dev/shuffleboard/client/internal/cluster"
	"shuffleboard.dev/shuffleboard/wire"
)

// Loss lists segments that no node can serve.
type Loss struct {
	Segments []*Segment
	// Cause says what each place of the first segment answered.
	Cause string
	// silent has the nodes that were not waited for any longer.
	silent []string
}

func (l *Loss) Error() string { return l.Cause }

// isLost says whether waiting is pointless for a segment that no place can serve now: each node that might have it has
// said that it does not, or has been away too long.
func (d *download) isLost(segment *wanted, search *cluster.Search) bool {
	view := d.Cluster.View()
	awaited := slices.Clone(search.Silent)
	for _, name := range segment.places(d.Cluster) {
		if node, listed := view.Named(name); !listed || !segment.isRuledOut(node) || slices.Contains(search.Found[segment.Attempt], name) {
			awaited = append(awaited, name)
		}
	}
	if len(awaited) == 0 {
		return search.Answered
	}
	return d.Cluster.AreGone(awaited)
}

func (d *download) lose(segment *wanted, search *cluster.Search) *Loss {
	var causes []string
	for _, name := range segment.places(d.Cluster) {
		if cause := d.patience.Causes[name]; cause != nil {
			causes = append(causes, cause.Error())
		} else if _, listed := d.Cluster.View().Named(name); listed {
			causes = append(causes, name+": it does not answer")
		} else {
			causes = append(causes, name+": it is not a member")
		}
	}
	return &Loss{[]*Segment{segment.Segment}, strings.Join(causes, "; "), slices.Concat(search.Silent, segment.Holders)}
}

// audit adds the request's other segments that went with the first, so that one round of maps makes up for all.
func (r *Request) audit(ctx context.Context, loss *Loss) {
	first := loss.Segments[0]
	for segments := range slices.Chunk(r.Segments, wire.MaxReadAttempts) {
		attempts := make([]int64, len(segments))
		for i, segment := range segments {
			attempts[i] = segment.Attempt
		}
		search := r.Cluster.Search(ctx, r.Shuffle, attempts, first.Holders)
		if !search.Answered {
			return
		}
		view := r.Cluster.View()
		mayReturn := func(name string) bool {
			_, listed := view.Named(name)
			return (!listed || slices.Contains(search.Silent, name)) && !slices.Contains(loss.silent, name)
		}
		for i := range segments {
			if segment := &segments[i]; segment != first && search.Found[segment.Attempt] == nil && !slices.ContainsFunc(segment.Holders, mayReturn) {
				loss.Segments = append(loss.Segments, segment)
			}
		}
	}
}
