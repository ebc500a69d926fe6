package segment

import (
	"hash/crc32"

	"github.com/cespare/xxhash/v2"
)

// scanner checks a stream of chunks and its end mark in pieces of any size, without holding a chunk.
type scanner struct {
	attempt    int64
	partitions uint32
	onBlock    func(partition uint32, offset int64) error

	header       [chunkHeaderSize]byte
	headerFilled int
	seed         chunkSeed
	digest       *xxhash.Digest

	partition   uint32
	chunkNumber uint32
	payloadLeft int
	checksum    uint32

	chunksLength int64
	blocks       int
	ended        bool
}

func newScanner(id Identity, onBlock func(partition uint32, offset int64) error) *scanner {
	return &scanner{attempt: id.Attempt, partitions: uint32(id.Partitions), onBlock: onBlock, digest: xxhash.New()}
}

func (s *scanner) scan(piece []byte) error {
	for len(piece) > 0 {
		if s.ended {
			return malformed("bytes follow the end mark")
		}
		if s.payloadLeft > 0 {
			n := min(len(piece), s.payloadLeft)
			s.checksum = crc32.Update(s.checksum, castagnoli, piece[:n])
			s.payloadLeft -= n
			piece = piece[n:]
			if s.payloadLeft == 0 && s.checksum != order.Uint32(s.header[8:]) {
				return corrupt("chunk %d of partition %d fails its checksum", s.chunkNumber, s.partition)
			}
			continue
		}
		n := copy(s.header[s.headerFilled:], piece)
		s.headerFilled += n
		piece = piece[n:]
		if s.headerFilled == chunkHeaderSize {
			s.headerFilled = 0
			if err := s.takeHeader(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) takeHeader() error {
	partition, length := order.Uint32(s.header[0:]), order.Uint32(s.header[4:])
	switch {
	case partition == endMarkTag:
		if stated := order.Uint64(s.header[4:]); stated != uint64(s.chunksLength) {
			return malformed("the end mark counts %d bytes, but %d came before it", stated, s.chunksLength)
		}
		s.ended = true
		return nil
	case partition >= s.partitions:
		return malformed("partition %d is not among the segment's %d", partition, s.partitions)
	case length == 0 || length > MaxChunkPayload:
		return malformed("a chunk of partition %d has %d bytes, not 1 to %d", partition, length, MaxChunkPayload)
	case partition < s.partition:
		return malformed("partition %d follows partition %d", partition, s.partition)
	case partition == s.partition && s.blocks > 0:
		s.chunkNumber++
	case s.blocks == MaxBlocks:
		return malformed("more than %d non-empty blocks", MaxBlocks)
	default:
		s.partition, s.chunkNumber = partition, 0
		s.blocks++
		if err := s.onBlock(partition, s.chunksLength); err != nil {
			return err
		}
	}
	_, _ = s.digest.Write(s.header[:])
	s.checksum = s.seed.of(s.attempt, s.chunkNumber, partition, length)
	s.payloadLeft = int(length)
	s.chunksLength += chunkHeaderSize + int64(length)
	return nil
}
