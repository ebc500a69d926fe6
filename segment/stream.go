package segment

import (
	"hash/crc32"

	"github.com/cespare/xxhash/v2"
)

// ChunkHeader precedes a chunk's payload.
type ChunkHeader [chunkHeaderSize]byte

// Partition is the one that the header claims.
func (h *ChunkHeader) Partition() int64 { return int64(order.Uint32(h[0:])) }

// Length is that of the payload, as the header claims.
func (h *ChunkHeader) Length() int64 { return int64(order.Uint32(h[4:])) }

// Position is a place between two chunks of one attempt's stream. With only the attempt set, it is the start of a block.
type Position struct {
	Attempt int64

	partition int64
	// chunks counts those of the partition that lie behind.
	chunks uint32
	seed   chunkSeed
}

// StartsBlock says whether a next chunk of the partition would be the first of its block.
func (p *Position) StartsBlock(partition int64) bool { return p.number(partition) == 0 }

func (p *Position) number(partition int64) uint32 {
	if partition != p.partition {
		return 0
	}
	return p.chunks
}

func (p *Position) checksum(partition int64, payload []byte) uint32 {
	return crc32.Update(p.seed.of(p.Attempt, p.number(partition), uint32(partition), uint32(len(payload))), castagnoli, payload)
}

func (p *Position) advance(partition int64) { p.partition, p.chunks = partition, p.number(partition)+1 }

// Check moves past a chunk if it is the one that was written here. If not, the position stays, for another copy's turn.
func (p *Position) Check(header *ChunkHeader, payload []byte) error {
	partition := header.Partition()
	if partition < p.partition || p.checksum(partition, payload) != order.Uint32(header[8:]) {
		return corrupt("chunk %d of partition %d fails its checksum", p.number(partition), partition)
	}
	p.advance(partition)
	return nil
}

// Sealer makes a stream of chunks whose blocks are too large to hold, one chunk at a time.
type Sealer struct {
	position Position
	length   int64
	digest   *xxhash.Digest
}

// NewSealer starts an attempt's stream.
func NewSealer(attempt int64) *Sealer {
	return &Sealer{position: Position{Attempt: attempt}, digest: xxhash.New()}
}

// Seal fills in the header with which the next chunk starts. The rest of the chunk is its payload.
func (s *Sealer) Seal(chunk []byte, partition int32) {
	payload := chunk[chunkHeaderSize:]
	order.PutUint32(chunk[0:], uint32(partition))
	order.PutUint32(chunk[4:], uint32(len(payload)))
	order.PutUint32(chunk[8:], s.position.checksum(int64(partition), payload))
	s.position.advance(int64(partition))
	s.length += int64(len(chunk))
	_, _ = s.digest.Write(chunk[:chunkHeaderSize])
}

// AppendEndMark closes the stream.
func (s *Sealer) AppendEndMark(stream []byte) []byte { return AppendEndMark(stream, s.length) }

// Digest is the one that daemons give for the chunks so far.
func (s *Sealer) Digest() uint64 { return s.digest.Sum64() }
