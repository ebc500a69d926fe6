package nodes

import (
	"cmp"
	"slices"
	"time"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// expiredHold is how long a node whose guard expired stays free to go. The cluster autoscaler needs 10 minutes.
	expiredHold = 30 * time.Minute
	// At most one in expiredShare nodes is out for an expired guard, since the guards of a job expire together.
	expiredShare = 4
	// The nodes that stay must have room for headroom times the live data.
	headroom = 2
)

// available says whether the node could be one of those that stay.
func (n *node) available() bool {
	return n.departure == "" && n.Released != v1alpha1.GuardExpired && !n.daemon.Retiring
}

func (n *node) hasRoom() bool { return n.daemon.State != wire.Full }

// expireGuards releases the nodes that have been guarded for too long, busy or not, so that node upgrades go on.
func expireGuards(now time.Time, limit time.Duration, live []*node) {
	allowed, takers := max(1, len(live)/expiredShare), 0
	for _, n := range live {
		if n.Released == v1alpha1.GuardExpired {
			if n.GuardedSince.IsZero() && n.UnguardedSince.IsZero() {
				n.UnguardedSince = now
			}
			if limit == 0 || !n.UnguardedSince.IsZero() && now.Sub(n.UnguardedSince) >= expiredHold {
				// Nothing has removed it, so it comes back as soon as it is needed.
				n.record = record{Released: v1alpha1.Idle}
			} else {
				allowed--
			}
		}
		if n.available() && n.hasRoom() {
			takers++
		}
	}
	slices.SortFunc(live, func(a, b *node) int {
		return cmp.Or(a.GuardedSince.Compare(b.GuardedSince), cmp.Compare(a.name, b.name))
	})
	for _, n := range live {
		expired := limit > 0 && !n.GuardedSince.IsZero() && now.Sub(n.GuardedSince) >= limit
		if expired && n.available() && allowed > 0 && takers > 1 {
			n.Released, allowed, takers = v1alpha1.GuardExpired, allowed-1, takers-1
		}
	}
}

// releaseIdle first picks the nodes that stay. Once another has held data idly for too long, it releases all the
// others together, so that no data moves to a node which is about to go too.
func (p *Planner) releaseIdle(now time.Time, spec v1alpha1.ShuffleClusterSpec, live []*node, apps []survey.App) {
	limit := spec.Autoscaling.ReleaseIdleAfter.Duration
	overdue := func(n *node) bool {
		return n.Released == "" && !n.GuardedSince.IsZero() && min(now.Sub(n.GuardedSince), now.Sub(n.lastBusy)) >= limit
	}
	need := needs{nodes: int(spec.Copies), notSpot: spec.Copies > 1}
	for _, app := range apps {
		for _, shuffle := range app.Shuffles {
			// What is in the bucket needs no room on a node.
			share := float64(shuffle.Uploaded) / float64(max(1, shuffle.Segments))
			need.bytes += int64(float64(shuffle.Bytes)*(1-share)) * int64(spec.Copies) * headroom
		}
	}
	var idle, spare []*node
	for _, n := range live {
		switch {
		case !n.available():
		case limit == 0 || n.busy() || p.remoteWriters && !p.hostPools[n.daemon.Pool]:
			need.keep(n)
		default:
			idle = append(idle, n)
		}
	}
	// A node that has stayed so far is overdue, and so keeps its place against one that has just become idle.
	slices.SortFunc(idle, func(a, b *node) int {
		return cmp.Or(trueFirst(a.Released == "", b.Released == ""), trueFirst(!a.spot, !b.spot), trueFirst(overdue(a), overdue(b)),
			cmp.Compare(b.daemon.UsedBytes, a.daemon.UsedBytes), cmp.Compare(a.name, b.name))
	})
	for _, n := range idle {
		if need.nodes > 0 || need.bytes > 0 || need.notSpot && !n.spot {
			need.keep(n)
		} else {
			spare = append(spare, n)
		}
	}
	if slices.ContainsFunc(spare, overdue) {
		for _, n := range spare {
			n.Released = v1alpha1.Idle
		}
	}
}

// needs is what the nodes that stay still lack.
type needs struct {
	nodes   int
	bytes   int64
	notSpot bool
}

func (need *needs) keep(n *node) {
	n.Released = ""
	need.bytes -= n.daemon.CapacityBytes
	if n.hasRoom() {
		need.nodes--
		need.notSpot = need.notSpot && n.spot
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
