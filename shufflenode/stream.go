package shufflenode

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// growingStream lets copies follow an upload through its file. A slow peer thus never holds the writer up,
// and the peer that replaces a failed one simply starts at the beginning.
type growingStream struct {
	file io.ReaderAt
	// stored says that the bytes were checked long ago, so a peer that refuses them has found damage.
	stored bool
	// damaged is set when the file has failed a read, or a peer's check.
	damaged atomic.Bool

	mu       sync.Mutex
	length   int64
	finished bool
	changed  chan struct{}
}

func newGrowingStream(file io.ReaderAt) *growingStream {
	return &growingStream{file: file, changed: make(chan struct{})}
}

// wholeStream is the stream of a segment that is already stored.
func wholeStream(file io.ReaderAt, length int64) *growingStream {
	return &growingStream{file: file, stored: true, length: length, finished: true}
}

func (s *growingStream) grow(bytes int) { s.update(func() { s.length += int64(bytes) }) }

func (s *growingStream) finish() { s.update(func() { s.finished = true }) }

func (s *growingStream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await gives the number of bytes past the offset once there are some, and io.EOF when there will be none.
func (s *growingStream) await(ctx context.Context, offset int64) (int64, error) {
	for {
		s.mu.Lock()
		ahead, finished, changed := s.length-offset, s.finished, s.changed
		s.mu.Unlock()
		if ahead > 0 {
			return ahead, nil
		}
		if finished {
			return 0, io.EOF
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (s *growingStream) reader(ctx context.Context) io.Reader {
	return &follower{ctx: ctx, stream: s}
}

type follower struct {
	ctx    context.Context
	stream *growingStream
	offset int64
}

func (f *follower) Read(p []byte) (int, error) {
	ahead, err := f.stream.await(f.ctx, f.offset)
	if err != nil {
		return 0, err
	}
	n, err := f.stream.file.ReadAt(p[:min(ahead, int64(len(p)))], f.offset)
	f.offset += int64(n)
	if err != nil {
		f.stream.damaged.Store(true)
		// Never io.EOF, which would end the request cleanly.
		return n, fmt.Errorf("reading the segment to copy: %w", err)
	}
	return n, nil
}

// WriteTo and Close make net/http send through a large buffer instead of its own small one.
func (f *follower) WriteTo(w io.Writer) (int64, error) {
	buffer := buffers.Get().(*buffer)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{f}, buffer[:])
}

func (f *follower) Close() error { return nil }
