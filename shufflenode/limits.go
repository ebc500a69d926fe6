package shufflenode

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"shuffleboard.dev/shuffleboard/wire"
)

// Each transfer moves its bytes through buffers of one size, so these numbers bound the daemon's memory.
const (
	bufferSize = 128 << 10

	maxUploads = 64
	// Copies have a budget of their own. If they shared one, two nodes full of uploads would wait for each other.
	maxCopiesIn = 128
	readMemory  = 256 * bufferSize

	// Shorter than a peer's patience, so that the caller learns the cause.
	maxQueueWait = wire.PeerStall - 2*time.Second
)

type buffer = [bufferSize]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

type limits struct {
	uploads, copiesIn, readMemory *semaphore.Weighted
}

func newLimits() limits {
	return limits{semaphore.NewWeighted(maxUploads), semaphore.NewWeighted(maxCopiesIn), semaphore.NewWeighted(readMemory)}
}

// queue waits for a share of a budget, so that overload slows clients down before it turns them away.
func queue(ctx context.Context, budget *semaphore.Weighted, share int64, what string) (release func(), err error) {
	release = func() { budget.Release(share) }
	if budget.TryAcquire(share) {
		return release, nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxQueueWait)
	defer cancel()
	if budget.Acquire(ctx, share) != nil {
		return nil, wire.Refuse(wire.Unavailable, "the node is busy with other %s", what)
	}
	return release, nil
}
