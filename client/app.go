package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"

	"shuffleboard.dev/shuffleboard/client/internal/cluster"
	"shuffleboard.dev/shuffleboard/wire"
)

const idBytes = 16

// ErrClosed is the error of an App that has been closed, and of a Writer that has been committed or aborted.
var ErrClosed = errors.New("the Shuffleboard app or writer is closed")

var renewEvery = cluster.RenewEvery

// App is one process's handle on one run of a job. Its shuffles' data lives as long as the app.
// It is safe for concurrent use.
type App struct {
	config  Config
	id      wire.AppID
	cluster *cluster.Cluster
	lease   *cluster.Lease
	isOwner bool

	life  context.Context
	close context.CancelCauseFunc

	mu sync.Mutex
	// idleMemory is that of finished tasks. A sync.Pool may miss it, and the process would then take twice its budget.
	idleMemory [][]byte
}

// Start begins an app that belongs to this process, which keeps it alive until [App.Close] ends it.
// If the process dies, the daemons end the app: 30 seconds after its pod is gone, or after an hour without Kubernetes.
// The context bounds only Start.
func Start(ctx context.Context, config Config) (*App, error) {
	var id [idBytes]byte
	_, _ = rand.Read(id[:])
	info := wire.AppInfo{Name: clip(config.Name), Pod: clip(setting("", "POD_NAME")), PodUID: clip(setting("", "POD_UID"))}
	app, err := open(ctx, hex.EncodeToString(id[:]), &info, config)
	if err == nil {
		app.isOwner = true
	}
	return app, err
}

// Join runs tasks for an app that another process keeps alive, given its [App.ID].
func Join(ctx context.Context, id string, config Config) (*App, error) {
	return open(ctx, strings.ToLower(strings.TrimSpace(id)), nil, config)
}

// Share is for a job with no process that outlives the others, such as a row of Kubernetes Jobs. All that give the
// same run in the same namespace share one app, so a run's name must never be used for another.
// The app lives while any of them has it open and for an hour after, unless one calls [App.End].
func Share(ctx context.Context, run string, config Config) (*App, error) {
	if run = strings.TrimSpace(run); run == "" {
		return nil, errors.New("a shared app needs the name of its run")
	}
	id := sha256.Sum256([]byte(run))
	// Naming no pod keeps the app from ending with one.
	return open(ctx, hex.EncodeToString(id[:idBytes]), &wire.AppInfo{Name: clip(cmp.Or(config.Name, run))}, config)
}

func open(ctx context.Context, id string, renewal *wire.AppInfo, config Config) (*App, error) {
	app := &App{id: wire.AppID{Namespace: cmp.Or(setting("", "NAMESPACE"), "default"), App: id}}
	err := app.id.Validate()
	if err != nil {
		return nil, err
	}
	if app.config, err = config.withDefaults(); err != nil {
		return nil, err
	}
	options, err := app.config.clusterOptions()
	if err != nil {
		return nil, err
	}
	if app.cluster, err = cluster.Connect(ctx, options); err != nil {
		if wire.CodeOf(err) == wire.Unauthenticated && options.TokenFile == "" {
			return nil, fmt.Errorf("neither Config.TokenFile nor SHUFFLEBOARD_TOKEN_FILE is set: %w", err)
		}
		return nil, err
	}
	app.id.Namespace = cmp.Or(app.cluster.Client.Namespace(), app.id.Namespace)
	app.lease = app.cluster.NewLease(app.id)
	if renewal != nil {
		if err := app.lease.Keep(ctx, *renewal, renewEvery); err != nil {
			app.cluster.Close()
			return nil, fmt.Errorf("cannot renew the app %q: %w", renewal.Name, err)
		}
	}
	app.life, app.close = context.WithCancelCause(context.Background())
	return app, nil
}

func clip(text string) string {
	text = strings.TrimSpace(text)
	return strings.ToValidUTF8(text[:min(len(text), wire.MaxNameLength)], "")
}

// ID is what other processes need to [Join] the app.
func (a *App) ID() string { return a.id.App }

// Remove deletes a shuffle's data, and its ID cannot be used again. Unless the app came from [Join], the removal is
// repeated on nodes that missed it for as long as the app is open.
func (a *App) Remove(ctx context.Context, shuffle Shuffle) error {
	if err := cmp.Or(context.Cause(a.life), shuffle.validate()); err != nil {
		return err
	}
	return a.lease.Remove(ctx, int32(shuffle.ID))
}

// End deletes all of the app's data, for every process, and closes the app.
func (a *App) End(ctx context.Context) error {
	if !a.stopTasks() {
		return ErrClosed
	}
	return a.end(ctx)
}

// Close cancels this process's tasks and frees its memory. If the app came from [Start], Close also ends it.
func (a *App) Close() error {
	if !a.stopTasks() {
		return nil
	}
	if a.isOwner {
		return a.end(context.Background())
	}
	a.cluster.Close()
	return nil
}

func (a *App) end(ctx context.Context) error {
	defer a.cluster.Close()
	if err := a.lease.End(ctx); err != nil {
		return fmt.Errorf("cannot end the app: %w", err)
	}
	return nil
}

// stopTasks says whether the app was still open.
func (a *App) stopTasks() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	wasOpen := a.life.Err() == nil
	a.close(ErrClosed)
	a.idleMemory = nil
	return wasOpen
}

func (a *App) shuffleID(shuffle Shuffle) wire.ShuffleID {
	return wire.ShuffleID{AppID: a.id, Shuffle: int32(shuffle.ID)}
}
