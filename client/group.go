package client

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

var errValuesRead = errors.New("a group's values can be ranged over only once, and only in its own round of the loop")

// Group is one key and its values. It is valid only until the loop's next round.
type Group struct {
	// Key must not be changed.
	Key []byte

	ctx    context.Context
	source records.Source
	// head is the record at which the source stands. inGroup says that it has this key.
	head    *records.Record
	inGroup bool
	unread  bool
	err     error
}

// Values streams the values, so they need not fit in memory. Each is valid until the next.
// What the caller leaves unread is skipped.
func (g *Group) Values() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if !g.unread {
			yield(nil, errValuesRead)
			return
		}
		for g.unread = false; g.inGroup; g.advance() {
			if !yield(g.head.Value, nil) {
				return
			}
		}
		if g.err != nil {
			yield(nil, g.err)
		}
	}
}

func (g *Group) advance() {
	if g.ctx.Err() != nil {
		g.head, g.err = nil, context.Cause(g.ctx)
	} else {
		g.head, g.err = g.source.Next()
	}
	g.inGroup = g.head != nil && bytes.Equal(g.head.Key, g.Key)
}

func yieldGroups(ctx context.Context, sorted records.Source, yield func(*Group, error) bool) error {
	g := &Group{ctx: ctx, source: sorted}
	defer func() { g.unread = false }()
	var key []byte
	for g.advance(); g.head != nil; {
		key = append(key[:0], g.head.Key...)
		g.Key, g.inGroup, g.unread = key[:len(key):len(key)], true, true
		if !yield(g, nil) {
			return nil
		}
		for g.inGroup {
			g.advance()
		}
	}
	return g.err
}
