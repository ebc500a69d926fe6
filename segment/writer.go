package segment

import (
	"bytes"
	"io"
)

// indexMemory is how much index a Writer holds before it moves it to a scratch file.
const indexMemory = 128 << 10

// Scratch is a temporary file, which goes when it is closed.
type Scratch interface {
	io.ReadWriteSeeker
	io.Closer
}

// Writer turns a stream of chunks and its end mark into a segment file, checking every chunk on the way.
// After an error the file is useless.
type Writer struct {
	file    io.Writer
	id      Identity
	origin  string
	scanner *scanner
	index   indexBuilder
	pages   pageQueue
}

// NewWriter starts a segment. It calls newScratch only for an index too large to keep in memory.
func NewWriter(file io.Writer, id Identity, origin string, newScratch func() (Scratch, error)) *Writer {
	w := &Writer{file: file, id: id, origin: origin, pages: pageQueue{memory: indexMemory, newScratch: newScratch}}
	w.index.pages = &w.pages
	w.scanner = newScanner(id, w.index.add)
	return w
}

// Write takes the next piece of the stream, cut anywhere.
func (w *Writer) Write(piece []byte) (int, error) {
	if err := w.scanner.scan(piece); err != nil {
		return 0, err
	}
	return w.file.Write(piece)
}

// Finish writes all that follows the end mark.
func (w *Writer) Finish() (Footer, error) {
	if !w.scanner.ended {
		return Footer{}, malformed("the stream has no end mark")
	}
	footer := Footer{
		Identity:     w.id,
		Blocks:       uint32(w.scanner.blocks),
		ChunksLength: w.scanner.chunksLength,
		Digest:       w.scanner.digest.Sum64(),
	}
	if err := w.index.closePage(footer.ChunksLength); err != nil {
		return Footer{}, err
	}
	tail, err := appendTail(w.index.directory, w.origin, footer)
	if err != nil {
		return Footer{}, err
	}
	w.pages.newest.Write(tail)
	return footer, w.pages.drainTo(w.file)
}

// Close frees the scratch file, if there is one. It leaves the segment's file open.
func (w *Writer) Close() error { return w.pages.Close() }

// pageQueue holds index pages until the chunks have ended.
type pageQueue struct {
	memory     int
	newScratch func() (Scratch, error)
	oldest     Scratch
	newest     bytes.Buffer
}

func (q *pageQueue) Write(page []byte) (int, error) {
	if q.newest.Len()+len(page) > q.memory {
		if q.oldest == nil {
			scratch, err := q.newScratch()
			if err != nil {
				return 0, err
			}
			q.oldest = scratch
		}
		if _, err := q.newest.WriteTo(q.oldest); err != nil {
			return 0, err
		}
	}
	return q.newest.Write(page)
}

func (q *pageQueue) Close() error {
	if q.oldest == nil {
		return nil
	}
	return q.oldest.Close()
}

func (q *pageQueue) drainTo(file io.Writer) error {
	if q.oldest != nil {
		if _, err := q.oldest.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(file, q.oldest); err != nil {
			return err
		}
	}
	_, err := q.newest.WriteTo(file)
	return err
}
