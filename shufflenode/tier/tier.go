// Package tier moves a node's segments to an object store, serves them from there, and deletes them when their apps end.
// docs/object-store.md explains it.
package tier

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/fair"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// DefaultCacheBytes is enough to keep a few dozen packs a step ahead of their reducers.
	DefaultCacheBytes = 32 << 20
	minCacheBytes     = 1 << 20
	// DefaultUploadAfter is longer than the usual gap between the commits of a map stage.
	DefaultUploadAfter = 5 * time.Second

	tick = 100 * time.Millisecond
	// A call on which a client or a peer waits ends before their patience does.
	answerTimeout = wire.PeerStall - 2*time.Second
	choreTimeout  = 20 * time.Second

	probeWhileFailing = 2 * time.Second
	probeWhileWorking = 10 * time.Minute
)

// Config describes a node's use of the bucket.
type Config struct {
	Bucket bucket.Config
	// Always uploads each segment soon after its commit, and not only to make room or to leave.
	Always bool
	// CacheBytes defaults to DefaultCacheBytes.
	CacheBytes int64
	// UploadAfter is the pause in a shuffle's commits after which Always uploads less than a full pack.
	UploadAfter time.Duration
}

// Node is what the tier needs of its daemon.
type Node struct {
	Name   string
	Store  *store.Store
	Client *wire.Client
	Log    logr.Logger
	// Members includes the node itself.
	Members func() []wire.Member
	Leaving func() bool
	// Leads is true on one node of the cluster. It does no harm if it is on two.
	Leads func(context.Context) bool
}

// Tier is safe for concurrent use.
type Tier struct {
	config   Config
	node     Node
	bucket   *bucket.Bucket
	catalog  *catalog
	cache    *cache
	searches *fair.Budget
	// uploading ends with StopUploads.
	uploading   context.Context
	stopUploads context.CancelFunc

	mu sync.Mutex
	// state is nil until the first probe has ended.
	state *wire.ObjectStoreState
	// callProblem lasts until a probe succeeds. uploadProblem outlasts that, since a store can take probes and refuse packs.
	callProblem, uploadProblem string

	failingSince time.Time
	demands      map[string]demand
	asked        map[wire.ShuffleID]map[int64]bool
	avoidedAt    map[string]time.Time
}

// New checks the settings, and makes no request.
func New(config Config, node Node) (*Tier, error) {
	config.CacheBytes, config.UploadAfter = cmp.Or(config.CacheBytes, DefaultCacheBytes), cmp.Or(config.UploadAfter, DefaultUploadAfter)
	if config.CacheBytes < minCacheBytes {
		return nil, fmt.Errorf("object store: the cache needs at least 1Mi, not %d bytes", config.CacheBytes)
	}
	objects, err := bucket.Open(config.Bucket)
	if err != nil {
		return nil, err
	}
	t := &Tier{
		config: config, node: node, bucket: objects, catalog: newCatalog(), searches: fair.NewBudget(searchesAtOnce),
		demands: map[string]demand{}, asked: map[wire.ShuffleID]map[int64]bool{}, avoidedAt: map[string]time.Time{},
	}
	t.cache = newCache(config.CacheBytes, t.download)
	t.uploading, t.stopUploads = context.WithCancel(context.Background())
	return t, nil
}

// StopUploads cuts off an upload under way, which could otherwise land after the bucket has been emptied.
func (t *Tier) StopUploads() { t.stopUploads() }

// Run does the background work until the context ends.
func (t *Tier) Run(ctx context.Context) {
	defer t.bucket.Close()
	var chores sync.WaitGroup
	defer chores.Wait()
	for _, chore := range []func(context.Context){
		(&prober{tier: t}).step, newUploader(t).step, t.shed, (&janitor{tier: t}).step, (&sweeper{tier: t}).step,
	} {
		chores.Go(func() {
			for ticks := time.Tick(tick); ; {
				chore(ctx)
				select {
				case <-ctx.Done():
					return
				case <-ticks:
				}
			}
		})
	}
}

// State is nil until the bucket has been tried.
func (t *Tier) State() *wire.ObjectStoreState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// Problem is empty unless the bucket is known to fail.
func (t *Tier) Problem() string { return cmp.Or(t.State(), &wire.ObjectStoreState{}).Problem }

func (t *Tier) works() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state != nil && t.callProblem == ""
}

// note passes an error on. If it is the bucket's, uploads pause until a probe succeeds. Reads go on trying.
func (t *Tier) note(err error) error {
	if failure, ok := errors.AsType[*bucket.Failure](err); ok {
		t.setProblem(&t.callProblem, failure.Error())
	}
	return err
}

func (t *Tier) setProblem(kind *string, cause string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*kind = cause
	problem := cmp.Or(t.callProblem, t.uploadProblem)
	switch failed := t.state != nil && t.state.Problem != ""; {
	case problem != "" && !failed:
		t.failingSince = time.Now()
		t.node.Log.Info("the object store fails, and local shuffle goes on", "cause", problem)
	case problem == "" && failed:
		t.node.Log.Info("the object store works again")
	}
	t.state = &wire.ObjectStoreState{Problem: problem}
}

// prober tries each right that the tier needs. Between its rare rounds, the sweep notices a bucket that has stopped working.
type prober struct {
	tier *Tier
	last time.Time
}

func (p *prober) step(ctx context.Context) {
	t := p.tier
	if waited := time.Since(p.last); waited < probeWhileFailing || t.works() && waited < probeWhileWorking {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	key, content := newProbeKey(), []byte("probe")
	err := t.put(ctx, key, content)
	if err == nil {
		var read bytes.Buffer
		err = cmp.Or(t.bucket.Get(ctx, key, 0, int64(len(content)), &read), t.bucket.Abort(ctx, key), t.bucket.Delete(ctx, key))
	}
	if err == nil {
		err = t.bucket.List(ctx, key, func(string, int64) {})
	}
	if p.last = time.Now(); t.note(err) == nil {
		t.setProblem(&t.callProblem, "")
	} else if errors.Is(err, bucket.ErrGone) {
		p.last = time.Time{} // The bucket was emptied just then.
	}
}

func (t *Tier) put(ctx context.Context, key string, content []byte) error {
	return t.bucket.Put(ctx, key, int64(len(content)), func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}
