package tier

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	tidyEvery    = 500 * time.Millisecond
	sweepEvery   = 30 * time.Second
	sweepTimeout = 5 * time.Minute
	// A sweep rests for this many times as long as it took, however many apps end.
	sweepRest = 10
	// MaxAssigned bounds the keys in one call.
	MaxAssigned   = 4096
	deletesAtOnce = 16
)

// janitor looks after the objects that the node knows.
type janitor struct {
	tier *Tier
	last time.Time
}

func (j *janitor) step(ctx context.Context) {
	t := j.tier
	if time.Since(j.last) < tidyEvery {
		return
	}
	defer func() { j.last = time.Now() }()
	var kept []wire.ShuffleID
	if t.node.Leaving() {
		// The node can go only while it reports all of its segments as uploaded at once.
		kept = t.node.Store.Shuffles()
	}
	t.catalog.trim(kept)
	if !t.works() {
		return
	}
	// Whatever fails here is still in the catalog next time.
	_ = t.removeAll(ctx, t.catalog.keys(func(object *Object) bool { return t.node.Store.IsOver(object.key.newestSegment()) }))
	_ = t.openAll(ctx, t.catalog.keys(func(object *Object) bool { return object.assigned && object.awaitsOpening() }))
}

func (t *Tier) removeAll(ctx context.Context, keys []key) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(deletesAtOnce)
	for _, key := range keys {
		group.Go(func() error { return t.remove(ctx, key) })
	}
	return group.Wait()
}

// remove deletes a pack, or a marker and the unfinished upload that it stands for.
func (t *Tier) remove(ctx context.Context, key key) (err error) {
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	if key.isMarker() {
		err = t.bucket.Abort(ctx, strings.TrimSuffix(key.String(), markerSuffix))
	}
	if err == nil {
		err = t.bucket.Delete(ctx, key.String())
	}
	if err == nil {
		t.catalog.forget(key)
	}
	return t.note(err)
}

// Assign makes the node look after objects. Their apps become known to it, and so to the survey, which ends those that are over.
func (t *Tier) Assign(keys []string) {
	for _, text := range keys {
		if key, ok := parseKey(text); ok {
			t.catalog.add(key, nil, func(object *Object) { object.assigned = true })
			_ = t.node.Store.Adopt(key.shuffle.AppID)
		}
	}
}

// sweeper lists the whole prefix on one node, for the sake of objects whose writers have gone or restarted.
type sweeper struct {
	tier            *Tier
	endings         uint64
	last, restUntil time.Time
}

func (s *sweeper) step(ctx context.Context) {
	t, began := s.tier, time.Now()
	endings := t.node.Store.Endings()
	if !t.works() || began.Before(s.restUntil) || endings == s.endings && began.Sub(s.last) < sweepEvery {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	if !t.node.Leads(ctx) || t.sweep(ctx) == nil {
		s.endings, s.last = endings, began
	}
	s.restUntil = time.Now().Add(min(max(time.Second, sweepRest*time.Since(began)), sweepEvery))
}

func (t *Tier) sweep(ctx context.Context) error {
	byKeeper, count := map[wire.Member][]string{}, 0
	handOver := func() {
		for keeper, keys := range byKeeper {
			if keeper.Name == t.node.Name || t.avoids(keeper.Name) {
				t.Assign(keys)
			} else if t.node.Client.AssignObjects(ctx, keeper.URL, keys) != nil {
				t.avoid(keeper.Name)
				t.Assign(keys)
			}
		}
		byKeeper, count = map[wire.Member][]string{}, 0
	}
	defer handOver()
	return t.note(t.bucket.List(ctx, "", func(text string, size int64) {
		key, ok := parseKey(text)
		switch {
		case probeKey.MatchString(text):
			// A probe that is under way then starts again.
			_ = t.bucket.Delete(ctx, text)
		case !ok:
		case t.node.Store.IsOver(key.newestSegment()) || key.size != size && !key.isMarker():
			t.catalog.add(key, nil, func(object *Object) { object.broken = true })
			_ = t.node.Store.Adopt(key.shuffle.AppID)
		default:
			keeper := t.keeper(key, nil)
			byKeeper[keeper] = append(byKeeper[keeper], text)
			if count++; count == MaxAssigned {
				handOver()
			}
		}
	}))
}

// Empty deletes all of the cluster's objects. It is refused as busy when its time is up, and a repeat goes on from there.
func (t *Tier) Empty(ctx context.Context) error {
	// A deadline would count against the bucket.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(answerTimeout, cancel).Stop()
	var deletes errgroup.Group
	deletes.SetLimit(deletesAtOnce)
	err := t.note(t.bucket.List(ctx, "", func(text string, _ int64) {
		if key, ok := parseKey(text); ok {
			deletes.Go(func() error { return t.remove(ctx, key) })
		} else if probeKey.MatchString(text) {
			deletes.Go(func() error { return t.bucket.Delete(ctx, text) })
		}
	}))
	if err = cmp.Or(deletes.Wait(), err); err != nil && ctx.Err() != nil {
		return wire.Refuse(wire.Busy, "the bucket is not empty yet")
	}
	return err
}
