package segment

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sort"
	"sync"
)

const (
	// PackVersion is the format of packs that this release writes, and the newest that it reads.
	PackVersion = 1
	// MaxMembers bounds the segments of a pack.
	MaxMembers = 4096
	// MaxSharingBlocks bounds the blocks of a segment that shares its pack, and with them the memory to read it.
	MaxSharingBlocks = 1 << 17

	packMagic              = "SHUFPCK\n"
	packFooterSize         = 12 + sealSize
	packPageEntries        = 512
	packPageSize           = packPageEntries*entrySize + 4
	packDirectoryEntrySize = 12
	maxPackBlocks          = MaxBlocks
	maxOriginLength        = 255
	lengthBits             = 48
	pagesPerRead           = 8
)

// Member is one segment of a pack.
type Member struct {
	Footer
	// Origin is the node that took the upload.
	Origin string
}

// Size is that of the segment as a file of its own.
func (m Member) Size() int64 {
	return m.StreamLength() + m.indexLength() + int64(m.pages()*directoryEntrySize+len(m.Origin)+footerSize)
}

// Pack describes a file that holds the blocks of many segments in reducer order. It is safe for concurrent use.
type Pack struct {
	// Members are sorted by attempt.
	Members []Member
	// BlocksLength is where the blocks end and the index starts.
	BlocksLength int64

	blocks    int
	directory []byte
}

// packFields is the fixed-width part of a pack's footer, in file order.
type packFields struct {
	Members, MembersLength, Blocks uint32
}

func packPages(blocks int) int { return (blocks + packPageEntries - 1) / packPageEntries }

func packIndexLength(blocks int) int64 { return int64(blocks*entrySize + packPages(blocks)*4) }

// OpenPack reads and checks all but the blocks and the index pages of a file of the given size.
func OpenPack(file io.ReaderAt, size int64) (*Pack, error) {
	var fields packFields
	if err := readSealed(file, size, packMagic, PackVersion, &fields); err != nil {
		return nil, err
	}
	if fields.Members == 0 || fields.Members > MaxMembers || fields.Blocks > maxPackBlocks ||
		fields.MembersLength > fields.Members*(fieldsSize+maxOriginLength) {
		return nil, corrupt("the pack's footer is out of range")
	}
	pack := &Pack{blocks: int(fields.Blocks)}
	directoryLength := packPages(pack.blocks) * packDirectoryEntrySize
	tailLength := directoryLength + int(fields.MembersLength) + packFooterSize
	if pack.BlocksLength = size - int64(tailLength) - packIndexLength(pack.blocks); pack.BlocksLength < 0 {
		return nil, corrupt("the file's %d bytes are not what its footer describes", size)
	}
	tail, err := readCheckedTail(file, size, tailLength)
	if err != nil {
		return nil, err
	}
	pack.directory = append([]byte(nil), tail[:directoryLength]...)
	return pack, pack.parseMembers(tail[directoryLength:tailLength-packFooterSize], int(fields.Members))
}

func (p *Pack) parseMembers(list []byte, count int) error {
	bytesLeft, blocksLeft, origins := p.BlocksLength, int64(p.blocks), map[string]string{}
	p.Members = make([]Member, count)
	for i := range p.Members {
		var fields footerFields
		if _, err := binary.Decode(list, order, &fields); err != nil || len(list) < fieldsSize+int(fields.OriginLength) {
			return corrupt("the list of members is cut short")
		}
		origin := list[fieldsSize:][:fields.OriginLength]
		if _, known := origins[string(origin)]; !known {
			origins[string(origin)] = string(origin)
		}
		p.Members[i], list = Member{fields.Footer, origins[string(origin)]}, list[fieldsSize+len(origin):]
		if fields.ChunksLength < 0 || fields.ChunksLength > bytesLeft || count > 1 && fields.Blocks > MaxSharingBlocks ||
			i > 0 && !follows(p.Members[i-1].Identity, fields.Identity) {
			return corrupt("member %d does not belong in the pack", i)
		}
		bytesLeft, blocksLeft = bytesLeft-fields.ChunksLength, blocksLeft-int64(fields.Blocks)
	}
	if bytesLeft != 0 || blocksLeft != 0 || len(list) != 0 {
		return corrupt("the members do not add up to the pack")
	}
	return nil
}

func follows(before, next Identity) bool {
	return next.App == before.App && next.Shuffle == before.Shuffle && next.Attempt > before.Attempt
}

// Footprint is about how many bytes of memory the pack holds.
func (p *Pack) Footprint() int { return len(p.directory) + len(p.Members)*80 }

// MostSpans bounds the separate ranges of the file in which a member has its blocks of so many partitions.
func (p *Pack) MostSpans(member int, partitions int32) int {
	if len(p.Members) == 1 {
		return 1
	}
	return min(int(p.Members[member].Blocks), int(partitions))
}

// packedBlock is an entry of a pack's index.
type packedBlock struct {
	partition uint32
	member    int
	Span
}

var indexBuffers = sync.Pool{New: func() any { return new([pagesPerRead * packPageSize]byte) }}

// Find visits the blocks of the partitions from first up to, but not including, end, in file order.
func (p *Pack) Find(file io.ReaderAt, first, end int32, visit func(member int, block Span)) error {
	// A partition can begin on the page before the first one that starts with it.
	firstPage, endPage := max(0, p.pagesBefore(uint32(first))-1), p.pagesBefore(uint32(end))
	for page := firstPage; page < endPage; page += pagesPerRead {
		err := p.readPages(file, page, min(endPage, page+pagesPerRead), func(block packedBlock) {
			if uint32(first) <= block.partition && block.partition < uint32(end) {
				visit(block.member, block.Span)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pagesBefore counts the pages that start below a partition.
func (p *Pack) pagesBefore(partition uint32) int {
	return sort.Search(packPages(p.blocks), func(i int) bool { return order.Uint32(p.directory[i*packDirectoryEntrySize:]) >= partition })
}

func (p *Pack) readPages(file io.ReaderAt, first, end int, visit func(packedBlock)) error {
	buffer := indexBuffers.Get().(*[pagesPerRead * packPageSize]byte)
	defer indexBuffers.Put(buffer)
	start := int64(first) * packPageSize
	pages := buffer[:min(int64(end)*packPageSize, packIndexLength(p.blocks))-start]
	if err := readAt(file, pages, p.BlocksLength+start); err != nil {
		return err
	}
	for number := first; number < end; number++ {
		page := pages[:min(len(pages), packPageSize)]
		pages = pages[len(page):]
		entries := page[:len(page)-4]
		if pageChecksum(number, entries) != order.Uint32(page[len(entries):]) {
			return corrupt("index page %d of the pack fails its check", number)
		}
		offset := int64(order.Uint64(p.directory[number*packDirectoryEntrySize+4:]))
		for ; len(entries) > 0; entries = entries[entrySize:] {
			both := order.Uint64(entries[4:])
			block := packedBlock{order.Uint32(entries), int(both >> lengthBits), Span{offset, int64(both & (1<<lengthBits - 1))}}
			if block.member >= len(p.Members) || offset < 0 || block.Length > p.BlocksLength-offset {
				return corrupt("index page %d of the pack is out of range", number)
			}
			visit(block)
			offset += block.Length
		}
	}
	return nil
}

// pageChecksum starts from the page's number, so that a sound page in the wrong place fails it.
func pageChecksum(number int, entries []byte) uint32 {
	return crc32.Update(uint32(number), castagnoli, entries)
}

// Verify reads the whole file, and gives each member's fault, or nil for one that is whole.
func (p *Pack) Verify(file io.ReaderAt, size int64) []error {
	faults, checks := make([]error, len(p.Members)), newChecks(p.Members)
	blocks := newPackCursor(p, file, maxCursorBuffer)
	_, err := OpenPack(file, size) // The file may have changed since it was opened.
	for err == nil {
		var next run
		if next, err = blocks.next(); err == nil {
			err = copyRun(blocks.chunks(), next.length, func(piece []byte) error {
				if faults[next.member] == nil {
					faults[next.member] = checks[next.member].scan(piece)
				}
				return nil
			})
		}
	}
	for i, member := range p.Members {
		if err != errNoMoreRuns { //nolint:errorlint // Never wrapped.
			faults[i] = err
		} else if faults[i] == nil {
			faults[i] = checks[i].matches(member.Footer)
		}
	}
	return faults
}

// Stream gives a member's chunks and end mark, as its writer sent them.
func (p *Pack) Stream(file io.ReaderAt, member int) (io.ReaderAt, error) {
	stream := &memberStream{file: file, endMark: AppendEndMark(nil, p.Members[member].ChunksLength)}
	err := p.Find(file, 0, p.Members[member].Partitions, func(of int, block Span) {
		if of == member {
			stream.starts, stream.blocks = append(stream.starts, stream.length), append(stream.blocks, block)
			stream.length += block.Length
		}
	})
	if err != nil {
		return nil, fmt.Errorf("attempt %d: %w", p.Members[member].Attempt, err)
	}
	return stream, nil
}

type memberStream struct {
	file    io.ReaderAt
	blocks  []Span
	starts  []int64
	length  int64
	endMark []byte
}

func (s *memberStream) ReadAt(buffer []byte, offset int64) (n int, err error) {
	for i := sort.Search(len(s.starts), func(i int) bool { return s.starts[i] > offset }) - 1; n < len(buffer) && offset < s.length; i++ {
		skip := offset - s.starts[i]
		piece := buffer[n:][:min(int64(len(buffer)-n), s.blocks[i].Length-skip)]
		if err := readAt(s.file, piece, s.blocks[i].Offset+skip); err != nil {
			return n, err
		}
		n, offset = n+len(piece), offset+int64(len(piece))
	}
	if offset >= s.length {
		n += copy(buffer[n:], s.endMark[min(offset-s.length, endMarkSize):])
	}
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}
