package shufflenode

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"shuffleboard.dev/shuffleboard/wire"
)

// Each transfer moves its bytes through buffers of a fixed size, so these numbers bound the daemon's memory.
const (
	bufferSize = 128 << 10
	// Reducers keep many reads open while they compute, so these are smaller.
	readBufferSize = 64 << 10

	maxUploads = 64
	// Copies have a budget of their own. If they shared one, two nodes full of uploads would wait for each other.
	maxCopiesIn = 128
	readMemory  = 1024 * readBufferSize

	// Shorter than a peer's patience, so that the caller learns the cause.
	maxQueueWait = wire.PeerStall - 2*time.Second
)

type buffer = [bufferSize]byte

var (
	buffers     = sync.Pool{New: func() any { return new(buffer) }}
	readBuffers = sync.Pool{New: func() any { return new([readBufferSize]byte) }}
)

type limits struct {
	uploads, copiesIn, readMemory *semaphore.Weighted
}

func newLimits() limits {
	return limits{semaphore.NewWeighted(maxUploads), semaphore.NewWeighted(maxCopiesIn), semaphore.NewWeighted(readMemory)}
}

// reserveForRequest waits for the memory of a read or a search: a buffer, and the request both as sent and as parsed.
func (n *Node) reserveForRequest(r *http.Request, maxSize int64) (release func(), err error) {
	size := maxSize
	if r.ContentLength >= 0 {
		size = min(size, r.ContentLength)
	}
	return queue(r.Context(), n.limits.readMemory, readBufferSize+2*size, "reads")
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
		return nil, wire.Refuse(wire.Busy, "the node is busy with other %s", what)
	}
	return release, nil
}
