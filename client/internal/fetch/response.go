package fetch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"shuffleboard.dev/shuffleboard/client/internal/blocks"
	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// badCopy is a fault of one node's copy of one segment.
type badCopy struct {
	error
	segment *wanted
	strikes int
}

// unusable is a fault in verified bytes, which every copy shares.
type unusable struct{ error }

// read asks one node for segments, and takes all that it can from the response.
func (d *download) read(ctx context.Context, node wire.Member, asked []*wanted) error {
	request := wire.ReadRequest{ReadRange: wire.ReadRange{First: d.First, End: d.End, Skip: asked[0].taken}, Attempts: make([]int64, len(asked))}
	for i, segment := range asked {
		request.Attempts[i] = segment.Attempt
	}
	body, err := d.Cluster.Client.Read(ctx, node.URL, d.Shuffle, request)
	if err != nil {
		return err
	}
	defer body.Close()
	d.Cluster.ReportAnswer(node)
	response := bufio.NewReader(body)
	for _, segment := range asked {
		answer, err := wire.ReadAnswer(response)
		switch {
		case err != nil:
			return err
		case answer.Attempt != segment.Attempt || answer.Length < 0 || answer.Status != wire.Found && answer.Length != 0:
			return errors.New("its response does not follow the request")
		case answer.Status != wire.Found:
			bad := &badCopy{errors.New("its copy is damaged or out of its reach"), segment, chances}
			if answer.Status == wire.Missing {
				bad.error = errors.New("it has no copy")
			}
			if segment.taken > 0 {
				// The lane's block must end before another begins.
				return bad
			}
			d.distrust(ctx, node, bad)
		case answer.Digest != segment.Digest:
			return &badCopy{errors.New("its copy is not the one that the status describes"), segment, chances}
		default:
			if err := d.takeChunks(ctx, response, segment, answer.Length); err != nil {
				return err
			}
		}
	}
	// Only a response that is read to its end leaves its connection for the next.
	_, _ = response.Peek(1)
	return nil
}

func (d *download) takeChunks(ctx context.Context, response io.Reader, w *wanted, length int64) error {
	var header segment.ChunkHeader
	for length > 0 {
		if length <= int64(len(header)) {
			return &badCopy{errors.New("its answer ends inside a chunk"), w, 1}
		}
		if _, err := io.ReadFull(response, header[:]); err != nil {
			return err
		}
		chunkLength := int64(len(header)) + header.Length()
		block := header.Partition() - int64(d.First)
		startsBlock := w.position.StartsBlock(header.Partition())
		if header.Length() > blocks.MaxPayload || chunkLength > length || startsBlock && (block != int64(w.nextBlock()) || block >= int64(len(w.Sizes))) {
			return &badCopy{errors.New("a chunk's header is damaged"), w, 1}
		}
		payload := d.packer.room(header.Length())
		if _, err := io.ReadFull(response, payload); err != nil {
			return err
		}
		if err := w.position.Check(&header, payload); err != nil {
			return &badCopy{err, w, 1}
		}
		if startsBlock {
			w.passed = int(block) + 1
			d.packer.blockLength = blocks.LengthOf(w.Sizes[block])
		}
		// A copy that was bad at an earlier chunk may be good from here on.
		w.taken, w.strikes = w.taken+chunkLength, nil
		length -= chunkLength
		d.progress++
		if err := d.packer.accept(ctx, payload, int32(header.Partition())); err != nil {
			return unusable{fmt.Errorf("map %d: %w", w.Map, err)}
		}
	}
	if w.nextBlock() < len(w.Sizes) || d.packer.batch.large != nil {
		return &badCopy{errors.New("its answer lacks blocks that the status lists"), w, 1}
	}
	w.complete = true
	d.progress++
	return nil
}
