// Package blocks is what the Go client puts into a segment's chunks. docs/go-client.md is the reference.
package blocks

import (
	"errors"
	"fmt"
	"math"

	"github.com/klauspost/compress/s2"
)

// MaxPayload bounds a chunk's payload, before and after compression. With its header the chunk is one batch of TLS records.
const MaxPayload = 128<<10 - 64

// A payload starts with a byte of these flags.
const (
	compressed = 1 << iota
	// unfinished marks part of a record that is larger than a chunk, unless it is the last part.
	unfinished
	knownFlags = compressed | unfinished
)

// Decoder undoes compression.
type Decoder struct{ packed []byte }

// Decode works in place, in a payload with a capacity of MaxPayload. It gives whole records, or part of a large one.
func (d *Decoder) Decode(payload []byte) (content []byte, isUnfinished bool, err error) {
	if len(payload) == 0 || payload[0]&^knownFlags != 0 {
		return nil, false, errors.New("a chunk has flags that this release of the Go client does not know")
	}
	content = payload[1:]
	if payload[0]&compressed != 0 {
		if length, err := s2.DecodedLen(content); err != nil || length >= MaxPayload {
			return nil, false, errors.New("a compressed chunk has no valid length")
		}
		d.packed = append(d.packed[:0], content...)
		if content, err = s2.Decode(payload[1:MaxPayload], d.packed); err != nil {
			return nil, false, fmt.Errorf("a compressed chunk: %w", err)
		}
	}
	return content, payload[0]&unfinished != 0, nil
}

// Size is the length of a block's records in one byte: 0 for none, else an upper bound within 10%, up to 35 GB.
type Size = byte

const sizeStep = 1.1

// SizeOf rounds a length up.
func SizeOf(length int64) Size {
	if length == 0 {
		return 0
	}
	return Size(min(max(math.Ceil(math.Log(float64(length))/math.Log(sizeStep)), 1), math.MaxUint8))
}

var lengths = func() (table [math.MaxUint8 + 1]int64) {
	for size := 1; size < len(table); size++ {
		table[size] = int64(math.Pow(sizeStep, float64(size)))
	}
	return table
}()

// LengthOf is the longest length of a size.
func LengthOf(size Size) int64 { return lengths[size] }
