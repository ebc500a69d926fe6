package blocks

import (
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"

	"shuffleboard.dev/shuffleboard/client/internal/records"
	"shuffleboard.dev/shuffleboard/segment"
)

const (
	headerSize = len(segment.ChunkHeader{})
	maxContent = MaxPayload - 1
	// Small chunks are gathered until they make a write of this size.
	minWrite = 64 << 10
)

type workspace struct {
	output [minWrite + MaxPayload + 2*headerSize]byte
	packed [MaxPayload + 64]byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

var errStopped = errors.New("the upload is over")

// Outcome describes a body that was read to its end.
type Outcome struct {
	Digest uint64
	Sizes  []Size
}

// Body is the body of an upload, made from records as it is read.
type Body struct {
	// mu lets Stop shut out net/http, which can go on reading after it has given its answer.
	mu        sync.Mutex
	stopped   bool
	writing   bool
	workspace *workspace
	unread    []byte
	// err is io.EOF after the end mark.
	err error

	source   records.Source
	compress bool
	sealer   *segment.Sealer
	started  bool
	next     *records.Record
	// parts is what remains of next, if it is larger than a chunk.
	parts       [][]byte
	blockLength int64
	sizes       []Size
}

// NewBody encodes records whose partitions rise. The caller must Stop it.
func NewBody(source records.Source, attempt int64, partitions int, compress bool) *Body {
	return &Body{
		source: source, compress: compress, sealer: segment.NewSealer(attempt),
		sizes: make([]Size, partitions), workspace: workspaces.Get().(*workspace),
	}
}

// Stop ends all use of the source. Its error is the source's.
func (b *Body) Stop() (Outcome, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped = true; !b.writing {
		workspaces.Put(b.workspace)
	}
	if b.err != nil && !errors.Is(b.err, io.EOF) {
		return Outcome{}, b.err
	}
	return Outcome{b.sealer.Digest(), b.sizes}, nil
}

func (b *Body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.fill(); err != nil {
		return 0, err
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// WriteTo spares net/http a copy through its own small buffer.
func (b *Body) WriteTo(w io.Writer) (total int64, _ error) {
	for {
		b.mu.Lock()
		err := b.fill()
		output := b.unread
		b.unread, b.writing = nil, err == nil
		b.mu.Unlock()
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		n, err := w.Write(output)
		if total += int64(n); err != nil {
			return total, err
		}
	}
}

// fill makes sure of unread bytes, or says why there are none.
func (b *Body) fill() error {
	switch {
	case b.stopped:
		return errStopped
	case len(b.unread) > 0:
		return nil
	case b.err != nil:
		return b.err
	case !b.started:
		b.started = true
		b.next, b.err = b.source.Next()
	}
	output := b.workspace.output[:0]
	for b.next != nil && len(output) < minWrite {
		output = b.appendChunk(output)
	}
	if b.err != nil {
		return b.err
	}
	if b.next == nil {
		output, b.err = b.sealer.AppendEndMark(output), io.EOF
	}
	b.unread = output
	return nil
}

func (b *Body) appendChunk(output []byte) []byte {
	partition := b.next.Partition
	chunk := output[len(output):][:headerSize+1]
	content, flags := b.appendContent(chunk[len(chunk):])
	b.blockLength += int64(len(content))
	if b.next == nil || b.next.Partition != partition {
		b.sizes[partition], b.blockLength = SizeOf(b.blockLength), 0
	}
	if b.compress {
		if packed := s2.Encode(b.workspace.packed[:], content); len(packed) < len(content) {
			content, flags = append(content[:0], packed...), flags|compressed
		}
	}
	chunk[headerSize] = flags
	chunk = chunk[:len(chunk)+len(content)]
	b.sealer.Seal(chunk, partition)
	return output[:len(output)+len(chunk)]
}

// appendContent takes as many whole records of one partition as fit, or else the next part of a large one.
func (b *Body) appendContent(content []byte) (_ []byte, flags byte) {
	next, partition := b.next, b.next.Partition
	if records.Size(next.Key, next.Value) > maxContent {
		return b.appendPart(content)
	}
	var err error
	for next != nil && next.Partition == partition && len(content)+records.Size(next.Key, next.Value) <= maxContent {
		content = records.Append(content, next.Key, next.Value)
		next, err = b.source.Next()
	}
	b.next, b.err = next, err
	return content, 0
}

func (b *Body) appendPart(content []byte) (_ []byte, flags byte) {
	if len(b.parts) == 0 {
		content = records.AppendLengths(content, b.next.Key, b.next.Value)
		b.parts = [][]byte{b.next.Key, b.next.Value}
	}
	for ; len(b.parts) > 0; b.parts = b.parts[1:] {
		part := b.parts[0]
		if room := maxContent - len(content); len(part) > room {
			b.parts[0] = part[room:]
			return append(content, part[:room]...), unfinished
		}
		content = append(content, part...)
	}
	b.next, b.err = b.source.Next()
	return content, 0
}
