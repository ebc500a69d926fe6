package survey

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"shuffleboard.dev/shuffleboard/wire"
)

// plan merges the nodes' inventories into a report, and into orders for the copies that are lacking.
type plan struct {
	answers []*answer
	copies  int
	// repairLosses is false when a copy that seems lost may be on a node that is restarting.
	repairLosses bool
	// Nodes answer at different moments, so a segment that is being written looks short of a copy.
	// It counts only when two surveys in a row agree.
	shortBefore, short map[wire.SegmentID]struct{}

	// staying counts the nodes that are not leaving, even if they are restarting.
	staying int
	// These count the nodes that answered and take copies, and those of them that are not spot.
	withRoom, withRoomNotSpot int

	orders  map[*answer][]wire.Order
	ordered map[*answer]int
	// unsafe counts the segments that a leaving node must not take with it yet.
	unsafe map[*answer]int
	// notUploaded counts each node's segments that the bucket lacks.
	notUploaded map[*answer]int
}

// heldCopy is one copy of a segment.
type heldCopy struct {
	node   *answer
	health wire.Health
	// An absent copy is on a node that may be restarting.
	absent bool
}

func newPlan(answers, restarting []*answer, copies int, shortBefore map[wire.SegmentID]struct{}) *plan {
	return &plan{
		answers: answers, copies: copies, shortBefore: shortBefore, short: map[wire.SegmentID]struct{}{},
		staying: count(answers, func(a *answer) bool { return a.err == nil && !a.leaving() }) +
			count(restarting, func(a *answer) bool { return !a.leaving() }),
		withRoom:        count(answers, (*answer).takesCopies),
		withRoomNotSpot: count(answers, func(a *answer) bool { return a.takesCopies() && !a.summary.Spot }),
		orders:          map[*answer][]wire.Order{}, ordered: map[*answer]int{}, unsafe: map[*answer]int{},
		notUploaded: map[*answer]int{},
	}
}

func (a *answer) takesCopies() bool { return a.summary.State == wire.Serving && !a.leaving() }

// leavesToBucket is false for a spot node, which has so little time that it uses its peers as well.
func (a *answer) leavesToBucket() bool {
	return a.summary.State == wire.Leaving && a.summary.ObjectStore != nil && a.summary.ObjectStore.Problem == "" && !a.summary.Spot
}

func count[T any](items []T, match func(T) bool) int {
	matches := 0
	for _, item := range items {
		if match(item) {
			matches++
		}
	}
	return matches
}

func (p *plan) report(apps []*appView) Report {
	var report Report
	for _, view := range apps {
		app := App{AppID: view.id, AppInfo: view.info}
		for _, id := range slices.Sorted(maps.Keys(view.shares)) {
			app.Shuffles = append(app.Shuffles, p.shuffle(wire.ShuffleID{AppID: view.id, Shuffle: id}, view.shares[id]))
		}
		report.Apps = append(report.Apps, app)
	}
	for _, a := range p.answers {
		node := Node{
			Name: a.Name, Err: a.err, State: a.summary.State, Problems: a.summary.Problems, Segments: a.summary.Segments,
			UsedBytes: a.summary.UsedBytes, CapacityBytes: a.summary.CapacityBytes, SegmentsToMove: p.unsafe[a],
			SegmentsNotUploaded: p.notUploaded[a], ObjectStore: a.summary.ObjectStore,
		}
		if node.State == wire.Leaving && node.SegmentsToMove == 0 && a.summary.Uploads == 0 {
			node.State = wire.Evacuated
		}
		report.Nodes = append(report.Nodes, node)
	}
	return report
}

func (p *plan) shuffle(id wire.ShuffleID, shares []share) Shuffle {
	shuffle := Shuffle{ID: id.Shuffle}
	uploaded := map[int64]bool{}
	for _, share := range shares {
		_ = share.uploaded.Each(func(held wire.HeldSegment) {
			if !uploaded[held.Attempt] {
				uploaded[held.Attempt] = true
				shuffle.Bytes += held.Bytes
			}
		})
	}
	// A segment in the bucket needs no copy on any node, so it stays out of this.
	copies := map[int64][]heldCopy{}
	for _, share := range shares {
		var mapIndexes []int32
		// Inventories were checked on arrival. Those of absent nodes come last.
		_ = share.segments.Each(func(held wire.HeldSegment) {
			if held.Health.Usable() {
				mapIndexes = append(mapIndexes, held.MapIndex)
			}
			if uploaded[held.Attempt] {
				return
			}
			p.notUploaded[share.node]++
			first := len(copies[held.Attempt]) == 0
			if share.absent && (first || !held.Health.Usable()) {
				return
			}
			if first {
				shuffle.Bytes += held.Bytes
			}
			copies[held.Attempt] = append(copies[held.Attempt], heldCopy{share.node, held.Health, share.absent})
		})
		if !share.absent && len(mapIndexes) > 0 {
			shuffle.Locations = append(shuffle.Locations, Location{share.node.Name, len(mapIndexes), formatRanges(mapIndexes)})
		}
	}
	shuffle.Segments, shuffle.Uploaded = len(copies)+len(uploaded), len(uploaded)
	openOrders := map[string]int{}
	for attempt, held := range copies {
		if p.segment(wire.SegmentID{ShuffleID: id, Attempt: attempt}, held, openOrders) {
			shuffle.UnderReplicated++
		}
	}
	return shuffle
}

// segment decides what one segment needs, and says whether it is under-replicated.
func (p *plan) segment(id wire.SegmentID, all []heldCopy, openOrders map[string]int) (underReplicated bool) {
	// A leaving node waits for an error to pass, but can do nothing about a torn copy.
	leaving := slices.DeleteFunc(slices.Clone(all), func(c heldCopy) bool {
		return c.absent || !c.node.leaving() || c.health == wire.Torn
	})
	held := slices.DeleteFunc(all, func(c heldCopy) bool { return !c.health.Usable() })
	present := count(held, func(c heldCopy) bool { return !c.absent })
	evacuating := len(leaving) > 0
	onlySpot := p.copies > 1 && p.withRoomNotSpot > 0 && !slices.ContainsFunc(held, func(c heldCopy) bool {
		return !c.node.summary.Spot && !c.node.leaving()
	})
	if present >= p.copies && !evacuating && !onlySpot {
		return false
	}
	p.short[id] = struct{}{}
	_, again := p.shortBefore[id]

	// A node that may never return is nothing for a leaving node to rely on.
	staying := slices.DeleteFunc(slices.Clone(held), func(c heldCopy) bool { return c.node.leaving() || c.absent && evacuating })
	if evacuating && count(staying, func(c heldCopy) bool { return c.health == wire.Sound }) < max(1, min(p.copies, p.staying)) {
		for _, c := range leaving {
			p.unsafe[c.node]++
		}
	}

	room := p.withRoom - count(staying, func(c heldCopy) bool { return !c.absent && c.node.takesCopies() })
	order := wire.Order{ShuffleID: id.ShuffleID, Wanted: min(p.copies-len(staying), room)}
	if order.Wanted <= 0 && onlySpot {
		order.Wanted, order.NotSpot = 1, true
	}
	uploading := slices.ContainsFunc(leaving, func(c heldCopy) bool { return c.health == wire.Sound && c.node.leavesToBucket() })
	if order.Wanted > 0 && present > 0 && !uploading && (evacuating || again && p.repairLosses) {
		for _, c := range staying {
			order.Holders = append(order.Holders, c.node.Name)
		}
		p.addOrder(pickSource(held[:present], id.Attempt), order, id.Attempt, openOrders)
	}
	return again && present < p.copies
}

// pickSource prefers a verified copy, then a leaving node, which has no other work. Equals take turns.
func pickSource(held []heldCopy, attempt int64) *answer {
	drawbacks := func(c heldCopy) int {
		switch {
		case c.health != wire.Sound:
			return 2
		case !c.node.leaving():
			return 1
		}
		return 0
	}
	turn := int(attempt % int64(len(held)))
	return slices.MinFunc(slices.Concat(held[turn:], held[:turn]), func(a, b heldCopy) int {
		return cmp.Compare(drawbacks(a), drawbacks(b))
	}).node
}

// addOrder joins the attempt to an equal order of the same shuffle, if openOrders knows one.
func (p *plan) addOrder(source *answer, order wire.Order, attempt int64, openOrders map[string]int) {
	if p.ordered[source] == wire.MaxOrderedAttempts {
		return
	}
	p.ordered[source]++
	key := fmt.Sprint(source.Name, order.Holders, order.Wanted, order.NotSpot)
	if _, open := openOrders[key]; !open {
		openOrders[key] = len(p.orders[source])
		p.orders[source] = append(p.orders[source], order)
	}
	joined := &p.orders[source][openOrders[key]]
	joined.Attempts = append(joined.Attempts, attempt)
}
