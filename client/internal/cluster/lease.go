package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// RenewEvery is the pace that daemons expect.
	RenewEvery    = 10 * time.Second
	parallelCalls = 32
)

// Lease keeps an app alive on every node, removes its shuffles, and ends it.
type Lease struct {
	cluster *Cluster
	app     wire.AppID
	// removed is the set of shuffles to remove again wherever a renewal shows them.
	removed sync.Map

	renewing     context.Context
	stopRenewing context.CancelFunc
}

// NewLease calls no node yet.
func (c *Cluster) NewLease(app wire.AppID) *Lease {
	l := &Lease{cluster: c, app: app}
	l.renewing, l.stopRenewing = context.WithCancel(c.life)
	return l
}

// Keep renews the app now, and then in the background until it ends or the cluster is closed.
func (l *Lease) Keep(ctx context.Context, info wire.AppInfo, period time.Duration) error {
	renew := func(ctx context.Context, node wire.Member) error { return l.renewOn(ctx, node, info) }
	if err := l.onEveryMember(ctx, renew); IsFinal(err) {
		return err
	}
	var reported bool
	go every(l.renewing, period, func() {
		if err := l.onEveryMember(l.renewing, renew); IsFinal(err) && !reported && l.renewing.Err() == nil {
			reported = true
			l.cluster.Log.Error("Shuffleboard refuses to renew the app", "app", l.app.String(), "cause", err)
		}
	})
	return nil
}

func (l *Lease) renewOn(ctx context.Context, node wire.Member, info wire.AppInfo) error {
	held, err := l.cluster.Client.Renew(ctx, node.URL, l.app, info)
	for _, shuffle := range held.Shuffles {
		if _, removed := l.removed.Load(shuffle.ID); removed && err == nil {
			err = l.removeOn(ctx, node, shuffle.ID)
		}
	}
	return err
}

// Remove deletes a shuffle for good.
func (l *Lease) Remove(ctx context.Context, shuffle int32) error {
	l.removed.Store(shuffle, nil)
	return l.onEveryMember(ctx, func(ctx context.Context, node wire.Member) error { return l.removeOn(ctx, node, shuffle) })
}

// removeOn covers every attempt, since random ids do not say which came later.
func (l *Lease) removeOn(ctx context.Context, node wire.Member, shuffle int32) error {
	return l.cluster.Client.RemoveShuffle(ctx, node.URL, wire.ShuffleID{AppID: l.app, Shuffle: shuffle}, math.MaxInt64)
}

// End deletes all of the app's data. The survey tells the nodes that miss it.
func (l *Lease) End(ctx context.Context) error {
	l.stopRenewing()
	// A node that joined in the last few seconds may hold data already.
	_ = l.cluster.Refresh(ctx)
	return l.onEveryMember(ctx, func(ctx context.Context, node wire.Member) error {
		return l.cluster.Client.EndApp(ctx, node.URL, l.app)
	})
}

// onEveryMember fails if a node refuses for good, or if none succeeds. Nodes that failed lately delay no others.
func (l *Lease) onEveryMember(ctx context.Context, call func(context.Context, wire.Member) error) error {
	view := l.cluster.View()
	failures := make([]error, len(view.Members))
	var calls errgroup.Group
	calls.SetLimit(parallelCalls)
	for i, node := range view.suspectsLast(view.Members) {
		calls.Go(func() error {
			if err := l.cluster.control(ctx, node, controlTimeout, func(ctx context.Context) error { return call(ctx, node) }); err != nil {
				failures[i] = fmt.Errorf("node %s: %w", node.Name, err)
			}
			return nil
		})
	}
	_ = calls.Wait()
	if at := slices.IndexFunc(failures, IsFinal); at >= 0 {
		return failures[at]
	}
	if slices.Contains(failures, nil) {
		return nil
	}
	return errors.Join(failures...)
}
