package shufflenode

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	repairWorkers = 4
	maxOrdersSize = 16 << 20
)

// repairJob is one segment of an order.
type repairJob struct {
	id    wire.SegmentID
	order *wire.Order
}

// repairQueue holds the survey's latest orders. A job that fails is dropped: the next survey orders it again.
type repairQueue struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []repairJob
	running map[wire.SegmentID]bool
	made    uint64
	// madeAs numbers the copies that the last orders did not know of yet.
	madeAs map[wire.SegmentID]uint64
}

func newRepairQueue() *repairQueue {
	return &repairQueue{
		wake: make(chan struct{}, repairWorkers), running: map[wire.SegmentID]bool{}, madeAs: map[wire.SegmentID]uint64{},
	}
}

func (q *repairQueue) replace(orders wire.Orders) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = nil
	unknown := map[wire.SegmentID]uint64{}
	for id, number := range q.madeAs {
		if number > orders.CopiesMade {
			unknown[id] = number
		}
	}
	q.madeAs = unknown
	for i, order := range orders.Orders {
		for _, attempt := range order.Attempts {
			id := wire.SegmentID{ShuffleID: order.ShuffleID, Attempt: attempt}
			if !q.running[id] && q.madeAs[id] == 0 && len(q.waiting) < wire.MaxOrderedAttempts {
				q.waiting = append(q.waiting, repairJob{id, &orders.Orders[i]})
			}
		}
	}
	for range repairWorkers {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
}

func (q *repairQueue) take() (repairJob, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.waiting = nil
		return repairJob{}, false
	}
	job := q.waiting[0]
	q.waiting = q.waiting[1:]
	q.running[job.id] = true
	return job, true
}

func (q *repairQueue) finish(job repairJob, copied bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, job.id)
	if copied {
		q.made++
		q.madeAs[job.id] = q.made
	}
}

func (q *repairQueue) counts() (owed int, made uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) + len(q.running), q.made
}

func (n *Node) takeOrders(w http.ResponseWriter, r *http.Request) (any, error) {
	params := params{request: r}
	var orders wire.Orders
	params.message(w, maxOrdersSize, &orders)
	if slices.ContainsFunc(orders.Orders, func(o wire.Order) bool { return o.Wanted < 1 || o.Wanted > MaxCopies }) {
		params.check(errors.New("an order wants 1 to 5 copies"))
	}
	if params.err == nil {
		n.repairs.replace(orders)
	}
	return nil, params.err
}

// repair carries out orders until the context ends.
func (n *Node) repair(ctx context.Context) {
	for ctx.Err() == nil {
		if job, ok := n.repairs.take(); ok {
			n.repairs.finish(job, n.copyStored(ctx, job))
			continue
		}
		select {
		case <-ctx.Done():
		case <-n.repairs.wake:
		}
	}
}

// copyStored sends a stored segment on. The receiver checks every chunk, so damage never spreads.
func (n *Node) copyStored(ctx context.Context, job repairJob) (copied bool) {
	file, err := n.store.Acquire(job.id)
	if err != nil {
		return false
	}
	defer file.Release()
	header := wire.Upload{SegmentID: job.id, MapIndex: file.MapIndex, Partitions: file.Partitions, Origin: file.Origin}
	candidates := slices.DeleteFunc(n.peers.candidates(job.id.AppID, file.Origin, job.order.Holders), func(m wire.Member) bool {
		return m.Name == n.name || m.State != wire.Serving || job.order.NotSpot && n.peers.traitsOf(m.Name).Spot
	})
	source := wholeStream(file, file.StreamLength())
	holders, failures := n.sendCopies(ctx, header, source, candidates, job.order.Wanted)

	if source.damaged.Load() {
		n.store.Doubt(job.id)
	}
	if anyRefusal(failures, wire.ShuffleRemoved) {
		// This node missed the removal, which covers every lower attempt too.
		n.store.RemoveShuffle(job.id.ShuffleID, job.id.Attempt)
	}
	return len(holders) > 0
}
