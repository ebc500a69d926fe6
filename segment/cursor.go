package segment

import (
	"bufio"
	"errors"
	"io"
)

const (
	minCursorBuffer = 4 << 10
	maxCursorBuffer = 1 << 20
)

var errNoMoreRuns = errors.New("no more runs")

// run is a block, or a chunk of one.
type run struct {
	partition uint32
	member    int
	length    int64
}

// cursor goes through a file in order. After next, the caller takes the run's bytes from chunks.
type cursor interface {
	next() (run, error)
	chunks() *bufio.Reader
}

type chunkReader struct{ reader *bufio.Reader }

func newChunkReader(file io.ReaderAt, length int64, buffer int) chunkReader {
	return chunkReader{bufio.NewReaderSize(io.NewSectionReader(file, 0, length), int(min(length, int64(buffer))))}
}

func (c chunkReader) chunks() *bufio.Reader { return c.reader }

// segmentCursor follows the chunks' own headers, which spares the disk a look at the index.
type segmentCursor struct {
	chunkReader
	left int64
}

func (c *segmentCursor) next() (run, error) {
	if c.left <= 0 {
		return run{}, errNoMoreRuns
	}
	header, err := c.reader.Peek(chunkHeaderSize)
	if err != nil {
		return run{}, cutShort(err)
	}
	next := run{partition: order.Uint32(header), length: chunkHeaderSize + int64(order.Uint32(header[4:]))}
	c.left -= next.length
	return next, nil
}

type packCursor struct {
	chunkReader
	pack     *Pack
	file     io.ReaderAt
	nextPage int
	page     []run
	taken    int
}

func newPackCursor(pack *Pack, file io.ReaderAt, buffer int) *packCursor {
	return &packCursor{chunkReader: newChunkReader(file, pack.BlocksLength, buffer), pack: pack, file: file}
}

func (c *packCursor) next() (run, error) {
	if c.taken == len(c.page) {
		if c.nextPage == packPages(c.pack.blocks) {
			return run{}, errNoMoreRuns
		}
		c.page, c.taken = c.page[:0], 0
		err := c.pack.readPages(c.file, c.nextPage, c.nextPage+1, func(block packedBlock) {
			c.page = append(c.page, run{block.partition, block.member, block.Length})
		})
		if err != nil {
			return run{}, err
		}
		c.nextPage++
	}
	c.taken++
	return c.page[c.taken-1], nil
}

// copyRun hands the next bytes to take, straight from the reader's buffer.
func copyRun(from *bufio.Reader, length int64, take func([]byte) error) error {
	for length > 0 {
		if _, err := from.Peek(1); err != nil {
			return cutShort(err)
		}
		piece, _ := from.Peek(int(min(length, int64(from.Buffered()))))
		if err := take(piece); err != nil {
			return err
		}
		_, _ = from.Discard(len(piece))
		length -= int64(len(piece))
	}
	return nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return corrupt("the chunks are cut short")
	}
	return err
}

func newChecks(members []Member) []*scanner {
	checks := make([]*scanner, len(members))
	for i, member := range members {
		checks[i] = newScanner(member.Identity, func(uint32, int64) error { return nil })
	}
	return checks
}

// matches needs all of a segment's chunks to have been scanned.
func (s *scanner) matches(footer Footer) error {
	if s.payloadLeft > 0 || s.chunksLength != footer.ChunksLength || s.blocks != int(footer.Blocks) || s.digest.Sum64() != footer.Digest {
		return corrupt("the chunks are not those that the footer describes")
	}
	return nil
}
