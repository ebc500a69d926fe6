package fetch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"shuffleboard.dev/shuffleboard/client/internal/cluster"
	"shuffleboard.dev/shuffleboard/wire"
)

// download fetches one holder's share of a request.
type download struct {
	*Request
	preferred string
	// pending has a segment that is partly taken first.
	pending  []*wanted
	packer   *packer
	patience *cluster.Patience
	// progress counts the chunks and the segments that have been taken.
	progress int64

	latestSearch  *cluster.Search
	downThisRound map[string]bool
	busyThisRound bool
	warned        bool
}

func newDownload(request *Request, node string, share []*wanted, packer *packer) *download {
	return &download{
		Request: request, preferred: node, pending: share, packer: packer,
		patience: request.Cluster.NewPatience(request.Cluster.LostAfter), downThisRound: map[string]bool{},
	}
}

func (d *download) run(ctx context.Context) error {
	err := d.packer.begin(ctx)
	for err == nil && len(d.pending) > 0 {
		if node, found := d.choose(d.pending[0]); found {
			err = d.fetchFrom(ctx, node)
		} else {
			err = d.awaitAnotherChance(ctx)
		}
	}
	if err == nil {
		d.packer.end()
	}
	return err
}

// choose gives the most promising node that is not down. One that has stalled is left out until a search has heard from it.
func (d *download) choose(segment *wanted) (best wire.Member, found bool) {
	view := d.Cluster.View()
	bestCost := math.MaxInt
	for _, name := range segment.places(d.Cluster) {
		node, listed := view.Named(name)
		if !listed || d.downThisRound[node.URL] || segment.isRuledOut(node) {
			continue
		}
		health := view.Health(node)
		if health == cluster.Stalled && (d.latestSearch == nil || slices.Contains(d.latestSearch.Silent, name)) {
			continue
		}
		cost := 2 * segment.strikes[node.URL]
		if health != cluster.Healthy {
			cost += 4
		}
		if name != d.preferred {
			cost++
		}
		if cost < bestCost {
			best, bestCost, found = node, cost, true
		}
	}
	return best, found
}

func (d *download) fetchFrom(ctx context.Context, node wire.Member) error {
	asked := []*wanted{d.pending[0]}
	for _, segment := range d.pending[1:] {
		if len(asked) < wire.MaxReadAttempts && segment.strikes[node.URL] == 0 && slices.Contains(segment.places(d.Cluster), node.Name) {
			asked = append(asked, segment)
		}
	}
	before := d.progress
	err := d.read(ctx, node, asked)
	progressed := d.progress > before
	if progressed {
		d.patience.Reset()
	}
	err = d.handle(ctx, node, err, progressed)
	d.pending = slices.DeleteFunc(d.pending, func(segment *wanted) bool { return segment.complete })
	if at := slices.IndexFunc(d.pending, func(segment *wanted) bool { return segment.taken > 0 }); at > 0 {
		d.pending[0], d.pending[at] = d.pending[at], d.pending[0]
	}
	return err
}

// handle takes note of how a read ended. It fails if no other try can help.
func (d *download) handle(ctx context.Context, node wire.Member, err error, progressed bool) error {
	_, isUnusable := errors.AsType[unusable](err)
	switch bad, isBad := errors.AsType[*badCopy](err); {
	case err == nil:
		d.Cluster.ReportRecovery(node)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isBad:
		d.distrust(ctx, node, bad)
	case isUnusable:
		return err
	case cluster.IsFinal(err):
		return fmt.Errorf("node %s refused a read: %w", node.Name, err)
	case wire.CodeOf(err) == wire.Busy:
		d.Cluster.ReportAnswer(node)
		d.busyThisRound, d.downThisRound[node.URL] = true, true
		return d.patience.NoteBusy(err)
	default:
		d.patience.Note(node, err)
		d.downThisRound[node.URL] = d.Cluster.ReportFault(node, err, progressed)
	}
	return nil
}

func (d *download) distrust(ctx context.Context, node wire.Member, bad *badCopy) {
	if bad.strikes < chances && bad.segment.strikes[node.URL] == 0 {
		d.Cluster.Doubt(ctx, node, wire.SegmentID{ShuffleID: d.Shuffle, Attempt: bad.segment.Attempt})
	}
	bad.segment.strike(node, bad.strikes)
	d.patience.Note(node, bad)
	if !d.warned {
		d.warned = true
		d.Cluster.Log.Warn("a Shuffleboard node cannot serve a map's output",
			"node", node.Name, "shuffle", d.Shuffle.Shuffle, "map", bad.segment.Map, "cause", bad)
	}
}

// awaitAnotherChance asks where else the first segment may be, once every known place has failed.
func (d *download) awaitAnotherChance(ctx context.Context) error {
	segment := d.pending[0]
	inTime := d.patience.AwaitNextRound(ctx)
	stuck := []int64{segment.Attempt}
	for _, other := range d.pending[1:] {
		if _, found := d.choose(other); !found && len(stuck) < wire.MaxReadAttempts {
			stuck = append(stuck, other.Attempt)
		}
	}
	search := d.Cluster.Search(ctx, d.Shuffle, stuck, segment.Holders)
	if d.latestSearch = search; ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, found := d.choose(segment); found {
		return nil
	}
	if search.Busy != nil {
		if err := d.patience.NoteBusy(search.Busy); err != nil {
			return err
		}
	} else if !d.busyThisRound && (d.isLost(segment, search) || !inTime) {
		return d.lose(segment, search)
	}
	d.busyThisRound = false
	clear(d.downThisRound)
	if search.Found[segment.Attempt] != nil {
		// Repair may have put a good copy where a bad one was.
		segment.strikes = nil
	}
	return nil
}
