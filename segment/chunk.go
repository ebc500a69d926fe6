// Package segment reads and writes the file that holds one map attempt's output, and the pack that merges many.
// docs/segment-format.md is the reference.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

const (
	// MaxChunkPayload is the most that a reader must hold before it can check a checksum.
	MaxChunkPayload = 1 << 20
	// MaxBlocks bounds the non-empty blocks of a segment, and with them its directory.
	MaxBlocks = 1 << 24

	chunkHeaderSize = 12
	endMarkSize     = chunkHeaderSize
	endMarkTag      = math.MaxUint32
)

var (
	// ErrCorrupt marks bytes that differ from what was written.
	ErrCorrupt = errors.New("corrupt segment")
	// ErrMalformed marks a stream of chunks that breaks the format's rules.
	ErrMalformed = errors.New("malformed segment")
	// ErrNewerVersion marks a file that only a later release can read.
	ErrNewerVersion = errors.New("segment is newer than this release")
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.BigEndian
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// chunkSeed is the checksum of a chunk's place, which the payload's checksum continues.
// It is a type so that the bytes, which escape into crc32, are allocated once.
type chunkSeed [20]byte

func (s *chunkSeed) of(attempt int64, number, partition, length uint32) uint32 {
	order.PutUint64(s[0:], uint64(attempt))
	order.PutUint32(s[8:], number)
	order.PutUint32(s[12:], partition)
	order.PutUint32(s[16:], length)
	return crc32.Checksum(s[:], castagnoli)
}

// AppendBlock appends a whole block to a stream of chunks. An empty block adds nothing.
func AppendBlock(stream []byte, attempt int64, partition int32, block []byte) []byte {
	var seed chunkSeed
	var number uint32
	for payload := range slices.Chunk(block, MaxChunkPayload) {
		length := uint32(len(payload))
		checksum := crc32.Update(seed.of(attempt, number, uint32(partition), length), castagnoli, payload)
		stream = order.AppendUint32(stream, uint32(partition))
		stream = order.AppendUint32(stream, length)
		stream = order.AppendUint32(stream, checksum)
		stream = append(stream, payload...)
		number++
	}
	return stream
}

// AppendEndMark closes a stream of chunks whose total length is given.
func AppendEndMark(stream []byte, chunksLength int64) []byte {
	return order.AppendUint64(order.AppendUint32(stream, endMarkTag), uint64(chunksLength))
}
