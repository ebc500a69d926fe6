package shufflenode

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// A job that fails rests for the first of these, and four times as long after each further failure.
const (
	shortestRest = 20 * time.Millisecond
	longestRest  = 30 * time.Second
)

// repairJob is one segment of an order.
type repairJob struct {
	id    wire.SegmentID
	order *wire.Order
}

// repairQueue holds the survey's latest orders. A job that fails is dropped: a later survey orders it again.
type repairQueue struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []repairJob
	made    uint64
	// tried has the jobs that have been started, for as long as orders name them.
	tried   map[wire.SegmentID]try
	running int
}

type try struct {
	running bool
	// madeAs numbers a success, so that orders from an older summary do not repeat it.
	madeAs   uint64
	failedAt time.Time
	rest     time.Duration
}

func newRepairQueue() *repairQueue {
	return &repairQueue{wake: make(chan struct{}, repairWorkers), tried: map[wire.SegmentID]try{}}
}

func (q *repairQueue) replace(orders wire.Orders) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.tried
	q.waiting, q.tried = nil, map[wire.SegmentID]try{}
	for i, order := range orders.Orders {
		for _, attempt := range order.Attempts {
			id := wire.SegmentID{ShuffleID: order.ShuffleID, Attempt: attempt}
			last, known := before[id]
			if known {
				q.tried[id] = last
			}
			due := !last.running && last.madeAs <= orders.CopiesMade && time.Since(last.failedAt) >= last.rest
			if due && len(q.waiting) < wire.MaxOrderedAttempts {
				q.waiting = append(q.waiting, repairJob{id, &orders.Orders[i]})
			}
		}
	}
	slices.SortStableFunc(q.waiting, func(a, b repairJob) int { return cmp.Compare(q.tried[a.id].rest, q.tried[b.id].rest) })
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
	q.tried[job.id] = try{running: true, rest: q.tried[job.id].rest}
	q.running++
	return job, true
}

func (q *repairQueue) finish(job repairJob, copied bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running--
	if copied {
		q.made++
		q.tried[job.id] = try{madeAs: q.made}
	} else {
		q.tried[job.id] = try{failedAt: time.Now(), rest: min(max(4*q.tried[job.id].rest, shortestRest), longestRest)}
	}
}

// counts gives the jobs that are not done yet, and those that have succeeded since the start.
func (q *repairQueue) counts() (owed int, made uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) + q.running, q.made
}
