package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"

	"shuffleboard.dev/shuffleboard/client/internal/blocks"
	"shuffleboard.dev/shuffleboard/client/internal/collect"
	"shuffleboard.dev/shuffleboard/client/internal/records"
	"shuffleboard.dev/shuffleboard/wire"
)

// MaxRecordSize bounds the key and the value of a record together.
const MaxRecordSize = records.MaxSize

// Writer takes the output of one attempt at one map task. It is for one goroutine at a time.
// Its first error aborts it, and Commit repeats that error.
type Writer struct {
	workspace  *workspace
	collector  *collect.Collector
	assign     func(key []byte) int
	partitions int
	compress   bool
	shrinks    bool
	written    int64
	header     wire.Upload
	status     Status
	err        error
}

// NewWriter starts an attempt with an id of its own, so any number of attempts at a task can run, even at once.
// The context covers all of it. The caller must call Commit or Abort, and can defer Abort.
func (a *App) NewWriter(ctx context.Context, shuffle Shuffle, task Task) (*Writer, error) {
	partitions := a.Partitions(shuffle)
	switch err := shuffle.validate(); {
	case err != nil:
		return nil, err
	case partitions < 1 || partitions > MaxPartitions:
		return nil, fmt.Errorf("shuffle %d has %d partitions, but must have from 1 to %d", shuffle.ID, partitions, MaxPartitions)
	case task.Map < 0 || task.Map >= shuffle.Maps:
		return nil, fmt.Errorf("there is no map %d in shuffle %d, whose Maps is %d", task.Map, shuffle.ID, shuffle.Maps)
	}
	workspace, err := a.newWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	w := &Writer{workspace: workspace, partitions: partitions, compress: shuffle.Compress, shrinks: shuffle.Compress || shuffle.Combine != nil}
	w.status = Status{task: task, shuffle: shuffle.ID, maps: shuffle.Maps, attempt: newAttempt(), sorted: shuffle.Mode == SortMode}
	w.assign, w.status.partitioner = shuffle.Partitioner.forCount(partitions)
	w.header = wire.Upload{
		SegmentID: wire.SegmentID{ShuffleID: a.shuffleID(shuffle), Attempt: w.status.attempt},
		MapIndex:  int32(task.Map), Partitions: int32(partitions),
	}
	newCollector, order := collect.NewCollector, records.ByKeyAndValue
	if shuffle.Mode == HashMode {
		if order = records.Unordered; shuffle.Combine != nil {
			newCollector = collect.NewFoldingCollector
		}
	}
	w.collector = newCollector(workspace.ctx, partitions, workspace.options(workspace.memory, order, shuffle.Combine))
	return w, nil
}

// newAttempt draws 63 random bits, because a process that is retried can know nothing of the one before it.
func newAttempt() int64 {
	var random [8]byte
	_, _ = rand.Read(random[:])
	return int64(binary.BigEndian.Uint64(random[:]) >> 1)
}

// Write copies a record. The key, the value or both may be empty.
func (w *Writer) Write(key, value []byte) error {
	if w.err != nil {
		return w.err
	}
	if err := w.write(key, value); err != nil {
		return w.fail(err)
	}
	return nil
}

func (w *Writer) write(key, value []byte) error {
	if w.workspace.ctx.Err() != nil {
		return context.Cause(w.workspace.ctx)
	}
	if err := records.CheckSize(key, value); err != nil {
		return err
	}
	partition := w.assign(key)
	if partition < 0 || partition >= w.partitions {
		return fmt.Errorf("the partitioner chose partition %d, but there are %d", partition, w.partitions)
	}
	w.written += int64(len(key) + len(value))
	return w.collector.Add(int32(partition), key, value)
}

// Commit stores all records as one segment, and returns once its copies are whole.
func (w *Writer) Commit() (Status, error) {
	if w.err != nil {
		return Status{}, w.err
	}
	if err := cmp.Or(context.Cause(w.workspace.app.life), context.Cause(w.workspace.ctx)); err != nil {
		return Status{}, w.fail(err)
	}
	open, err := w.collector.Settle()
	if err != nil {
		return Status{}, w.fail(err)
	}
	if !w.shrinks {
		// The segment is at least as long, so a node without that room can refuse at once.
		w.header.Length = w.written
	}
	stored, err := w.workspace.app.cluster.Store(w.workspace.ctx, w.header, func() *blocks.Body {
		return blocks.NewBody(open(), w.header.Attempt, w.partitions, w.compress)
	})
	if err != nil {
		return Status{}, w.fail(err)
	}
	w.Abort()
	w.status.holders, w.status.digest, w.status.sizes = stored.Holders, stored.Digest, stored.Sizes
	return w.status, nil
}

// Abort drops all that was written. After Commit it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.err = ErrClosed
		w.workspace.release(w.collector)
		w.workspace, w.collector = nil, nil
	}
}

func (w *Writer) fail(err error) error {
	w.Abort()
	w.err = fmt.Errorf("writing map %d of shuffle %d: %w", w.status.task.Map, w.status.shuffle, err)
	return w.err
}
