package fetch

import (
	"context"
	"errors"
	"sync"

	"shuffleboard.dev/shuffleboard/client/internal/blocks"
	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const (
	batchSize = 2 * blocks.MaxPayload
	maxPieces = 512
)

// batch is pieces of one lane, and the memory that holds them.
type batch struct {
	bytes  []byte
	pieces []Piece
	// large holds the last piece, if that is one record that took several chunks.
	large []byte
}

// queue passes a fixed number of batches between the lanes and the reader.
type queue struct {
	batches int
	full    chan *batch
	// credits has a token for each batch that is not in use.
	credits chan struct{}
	// large has the one buffer for records that take several chunks, so that only one is in flight.
	large chan []byte

	mu sync.Mutex
	// free is a stack, so that a reader who keeps up touches little memory.
	free      []*batch
	untouched []byte
}

func newQueue(memory []byte) *queue {
	if len(memory) < batchSize {
		memory = make([]byte, batchSize)
	}
	count := len(memory) / batchSize
	q := &queue{batches: count, full: make(chan *batch, count), credits: make(chan struct{}, count), large: make(chan []byte, 1), untouched: memory}
	for range count {
		q.credits <- struct{}{}
	}
	q.large <- []byte{}
	return q
}

func (q *queue) take(ctx context.Context) (*batch, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-q.credits:
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if last := len(q.free) - 1; last >= 0 {
		taken := q.free[last]
		q.free = q.free[:last]
		return taken, nil
	}
	taken := &batch{bytes: q.untouched[:0:batchSize]}
	q.untouched = q.untouched[batchSize:]
	return taken, nil
}

func (q *queue) recycle(used *batch) {
	if used.large != nil {
		q.large <- used.large[:0]
	}
	clear(used.pieces)
	*used = batch{bytes: used.bytes[:0], pieces: used.pieces[:0]}
	q.mu.Lock()
	q.free = append(q.free, used)
	q.mu.Unlock()
	q.credits <- struct{}{}
}

// packer turns one lane's chunks into batches. It waits only between chunks, never with one half read.
type packer struct {
	queue   *queue
	lane    int
	batch   *batch
	decoder blocks.Decoder
	// blockLength waits here for the block's first piece.
	blockLength int64
}

func (p *packer) begin(ctx context.Context) (err error) {
	p.batch, err = p.queue.take(ctx)
	return err
}

func (p *packer) end() { p.queue.full <- p.batch }

// room is where the next chunk's payload goes.
func (p *packer) room(length int64) []byte {
	return p.batch.bytes[len(p.batch.bytes):][:length:blocks.MaxPayload]
}

// accept takes the payload that is in the room, once it has been verified.
func (p *packer) accept(ctx context.Context, payload []byte, partition int32) error {
	content, unfinished, err := p.decoder.Decode(payload)
	if err != nil {
		return err
	}
	batch := p.batch
	if unfinished && batch.large == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case batch.large = <-p.queue.large:
		}
	}
	if batch.large == nil {
		batch.bytes = batch.bytes[:len(batch.bytes)+1+len(content)]
	} else {
		if len(batch.large) > records.MaxSize+blocks.MaxPayload {
			return errors.New("a record goes on past the limit of its size")
		}
		if batch.large = append(batch.large, content...); unfinished {
			return nil
		}
		content = batch.large
	}
	batch.pieces = append(batch.pieces, Piece{p.lane, partition, p.blockLength, content})
	p.blockLength = 0
	if batch.large == nil && len(batch.pieces) < maxPieces && batchSize-len(batch.bytes) >= blocks.MaxPayload {
		return nil
	}
	p.end()
	return p.begin(ctx)
}
