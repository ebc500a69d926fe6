package client

import (
	"context"

	"shuffleboard.dev/shuffleboard/client/internal/collect"
	"shuffleboard.dev/shuffleboard/client/internal/records"
	"shuffleboard.dev/shuffleboard/client/internal/spill"
)

// workspace is what one Writer or one read has for itself.
type workspace struct {
	// ctx also ends with the app.
	ctx    context.Context
	memory []byte

	app      *App
	cancel   context.CancelCauseFunc
	unfollow func() bool
}

func (a *App) newWorkspace(ctx context.Context) (*workspace, error) {
	w := &workspace{app: a}
	a.mu.Lock()
	if last := len(a.idleMemory) - 1; last >= 0 {
		w.memory, a.idleMemory = a.idleMemory[last], a.idleMemory[:last]
	}
	a.mu.Unlock()
	if err := context.Cause(a.life); err != nil {
		return nil, err
	}
	if w.memory == nil {
		w.memory = make([]byte, a.config.Memory/4*3)
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.unfollow = context.AfterFunc(a.life, func() { w.cancel(ErrClosed) })
	return w, nil
}

// release stops the work in the background, closes what used the memory, and leaves that to the next task.
func (w *workspace) release(users ...interface{ Close() }) {
	w.unfollow()
	w.cancel(ErrClosed)
	for _, user := range users {
		user.Close()
	}
	w.app.mu.Lock()
	defer w.app.mu.Unlock()
	if w.app.life.Err() == nil {
		w.app.idleMemory = append(w.app.idleMemory, w.memory)
	}
}

// options are for collecting in the given part of the memory.
func (w *workspace) options(memory []byte, order records.Order, combine Combiner) collect.Options {
	if order == records.ByKeyAndValue && combine != nil {
		// One value is left of each key.
		order = records.ByKey
	}
	return collect.Options{
		Options: spill.Options{Dir: w.app.config.TempDir, Order: order, Combine: records.Combiner(combine)},
		Memory:  memory, Threshold: w.app.config.SpillThreshold,
	}
}
