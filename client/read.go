package client

import (
	"context"
	"errors"
	"iter"

	"shuffleboard.dev/shuffleboard/client/internal/collect"
	"shuffleboard.dev/shuffleboard/client/internal/fetch"
	"shuffleboard.dev/shuffleboard/client/internal/records"
)

// A read that collects has one part in inFlightShare of its memory for bytes in flight.
const inFlightShare = 16

// errBreak carries the end of the caller's loop out of a read.
var errBreak = errors.New("the loop has ended")

// Record is a key and a value. Their bytes are valid only until the loop's next round.
type Record struct{ Key, Value []byte }

// Records yields the records as they arrive, in no order, and uses no disk.
// If the shuffle has a combiner, a key can come with any number of partial totals.
func (in Input) Records(ctx context.Context) iter.Seq2[Record, error] {
	return iterate(ctx, in, func(r *read, yield func(Record, error) bool) error {
		r.carveInFlight(len(r.memory))
		return r.fetchRecords(func(key, value []byte) error {
			if !yield(Record{key, value}, nil) {
				return errBreak
			}
			return nil
		})
	})
}

// Aggregate yields each key once, in no order, with all its values combined. It combines in a hash table while it
// fetches, and spills when that is full. It has fetched everything before it yields.
func (in Input) Aggregate(ctx context.Context, combine Combiner) iter.Seq2[Record, error] {
	return iterate(ctx, in, func(r *read, yield func(Record, error) bool) error {
		if combine == nil {
			return errors.New("there is no combiner to aggregate with")
		}
		r.carveInFlight(len(r.memory) / inFlightShare)
		totals, err := r.collect(collect.NewFoldingCollector(r.ctx, 1, r.options(r.memory, records.ByKey, combine)))
		if err != nil {
			return err
		}
		for r.ctx.Err() == nil {
			total, err := totals.Next()
			if total == nil || !yield(Record{total.Key, total.Value}, nil) {
				return err
			}
		}
		return context.Cause(r.ctx)
	})
}

// Groups yields each key once, with its values. Keys rise in byte order across all selected partitions, and so do the
// values of each. If the shuffle has a combiner, each key has one value. It has fetched everything before it yields.
func (in Input) Groups(ctx context.Context) iter.Seq2[*Group, error] {
	return iterate(ctx, in, func(r *read, yield func(*Group, error) bool) error {
		r.carveInFlight(len(r.memory) / inFlightShare)
		options := r.options(r.memory, records.ByKeyAndValue, in.shuffle.Combine)
		var merged records.Source
		var err error
		if r.sorted {
			merged, err = r.merge(collect.NewInbox(r.ctx, options))
		} else {
			merged, err = r.collect(collect.NewCollector(r.ctx, 1, options))
		}
		if err != nil {
			return err
		}
		return yieldGroups(r.ctx, merged, yield)
	})
}

// read is one range over an Input.
type read struct {
	*workspace
	request fetch.Request
	sorted  bool
	// memory is what has not been given out yet.
	memory []byte
	users  []interface{ Close() }
}

func iterate[T any](ctx context.Context, in Input, run func(*read, func(T, error) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := in.read(ctx, func(r *read) error { return run(r, yield) }); err != nil && !errors.Is(err, errBreak) {
			yield(*new(T), in.explain(err))
		}
	}
}

func (in Input) read(ctx context.Context, run func(*read) error) (err error) {
	r := &read{}
	if r.request, r.sorted, err = in.plan(); err != nil {
		return err
	}
	if r.workspace, err = in.app.newWorkspace(ctx); err != nil {
		return err
	}
	defer func() { r.release(r.users...) }()
	r.memory = r.workspace.memory
	return run(r)
}

func (r *read) carveInFlight(most int) {
	r.request.Memory = collect.Carve(&r.memory, int(min(int64(most), r.app.config.MaxInFlight)))
}

func (r *read) fetchRecords(take func(key, value []byte) error) error {
	return fetch.Run(r.ctx, r.request, func(piece fetch.Piece) error {
		var record records.Record
		for rest := piece.Records; len(rest) > 0; {
			size := record.Parse(rest)
			if size == 0 {
				return records.ErrMalformed
			}
			if err := take(record.Key, record.Value); err != nil {
				return err
			}
			rest = rest[size:]
		}
		return nil
	})
}

func (r *read) collect(collector *collect.Collector) (records.Source, error) {
	r.users = append(r.users, collector)
	if err := r.fetchRecords(func(key, value []byte) error { return collector.Add(0, key, value) }); err != nil {
		return nil, err
	}
	return collector.Drain()
}

func (r *read) merge(inbox *collect.Inbox) (records.Source, error) {
	r.users = append(r.users, inbox)
	err := fetch.Run(r.ctx, r.request, func(piece fetch.Piece) error {
		if piece.BlockLength > 0 {
			if err := inbox.StartBlock(piece.Lane, piece.BlockLength); err != nil {
				return err
			}
		}
		return inbox.Add(piece.Lane, piece.Records)
	})
	if err != nil {
		return nil, err
	}
	return inbox.Drain()
}
