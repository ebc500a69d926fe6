package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// Overload slows work down, so it gets this many retry timeouts.
	busyFactor = 10
)

// Patience is how long one piece of work keeps trying, and what went wrong on each node meanwhile.
type Patience struct {
	// Causes has each node's latest fault.
	Causes map[string]error

	cluster *Cluster
	limit   time.Duration
	// The clock starts at the first fault, so a slow transfer does not use up the retries.
	failingSince, busySince time.Time
	nextPause               time.Duration
}

// NewPatience allows faults for the given time.
func (c *Cluster) NewPatience(limit time.Duration) *Patience {
	return &Patience{Causes: map[string]error{}, cluster: c, limit: limit, nextPause: firstPause}
}

// Note records a fault.
func (p *Patience) Note(node wire.Member, err error) {
	start(&p.failingSince)
	p.Causes[node.Name] = fmt.Errorf("%s: %w", node.Name, err)
}

// NoteBusy starts the time for faults anew, because a busy node may yet do the work. It fails when that takes too long.
func (p *Patience) NoteBusy(refusal error) error {
	p.failingSince = time.Time{}
	start(&p.busySince)
	if limit := busyFactor * p.cluster.RetryTimeout; time.Since(p.busySince) > limit {
		return fmt.Errorf("the Shuffleboard cluster is still busy after %v, which is %d times RetryTimeout: %w", limit, busyFactor, refusal)
	}
	return nil
}

// Reset follows progress, which earns the whole time again.
func (p *Patience) Reset() {
	p.failingSince, p.busySince, p.nextPause = time.Time{}, time.Time{}, firstPause
}

// AwaitNextRound pauses and refreshes the members. It is false once the time is up or the context has ended.
func (p *Patience) AwaitNextRound(ctx context.Context) bool {
	if !p.pause(ctx) {
		return false
	}
	_ = p.cluster.Refresh(ctx) // The old list serves until a node gives another.
	return ctx.Err() == nil
}

func (p *Patience) isExhausted() bool {
	return !p.failingSince.IsZero() && time.Since(p.failingSince) >= p.limit
}

func (p *Patience) pause(ctx context.Context) bool {
	if start(&p.failingSince); p.isExhausted() {
		return false
	}
	jittered := p.nextPause/2 + rand.N(p.nextPause/2)
	p.nextPause = min(2*p.nextPause, longestPause)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(jittered):
		return true
	}
}

func start(since *time.Time) {
	if since.IsZero() {
		*since = time.Now()
	}
}
