// Package records encodes records, and merges and combines streams of them.
package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// MaxSize bounds the key and value of one record together.
const MaxSize = 1 << 30

// ErrMalformed marks bytes that are not whole records.
var ErrMalformed = errors.New("malformed records")

// Record is a key and a value on their way to a partition.
type Record struct {
	Partition  int32
	Key, Value []byte
}

// Source is a stream of records.
type Source interface {
	// Next gives nil at the end and with an error. The record is valid until the next call.
	Next() (*Record, error)
}

// Order says how the records of one partition follow each other. Partitions always rise.
type Order int

// The orders.
const (
	Unordered Order = iota
	ByKey
	ByKeyAndValue
)

// Compare orders two records of one partition.
func (o Order) Compare(a, b *Record) int {
	if o == Unordered {
		return 0
	}
	if byKey := bytes.Compare(a.Key, b.Key); byKey != 0 || o == ByKey {
		return byKey
	}
	return bytes.Compare(a.Value, b.Value)
}

// PrefixBytes is how much of a field its Prefix holds.
const PrefixBytes = 7

// Prefix packs the start of a field and its length into a number that sorts as the field does.
// Fields with equal prefixes are equal, unless the prefix IsCut.
func Prefix(field []byte) uint64 {
	if len(field) > PrefixBytes {
		return binary.BigEndian.Uint64(field)&^0xff | (PrefixBytes + 1)
	}
	prefix := uint64(len(field))
	for i, b := range field {
		prefix |= uint64(b) << (56 - 8*i)
	}
	return prefix
}

// IsCut says whether the field goes on after its prefix.
func IsCut(prefix uint64) bool { return prefix&0xff > PrefixBytes }

// Size is the length of a record's encoding.
func Size(key, value []byte) int {
	return varintSize(len(key)) + varintSize(len(value)) + len(key) + len(value)
}

func varintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// AppendLengths appends what precedes the key and the value in a record's encoding.
func AppendLengths(encoded, key, value []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(encoded, uint64(len(key))), uint64(len(value)))
}

// Append encodes a record.
func Append(encoded, key, value []byte) []byte {
	return append(append(AppendLengths(encoded, key, value), key...), value...)
}

// Parse points the record at the first one in the bytes, and gives its size, or 0 if it is not whole.
func (r *Record) Parse(encoded []byte) int {
	var start int
	var keyLength, valueLength uint64
	if len(encoded) >= 2 && encoded[0]|encoded[1] < 0x80 {
		start, keyLength, valueLength = 2, uint64(encoded[0]), uint64(encoded[1])
	} else {
		var first, second int
		if keyLength, first = binary.Uvarint(encoded); first <= 0 {
			return 0
		}
		if valueLength, second = binary.Uvarint(encoded[first:]); second <= 0 || max(keyLength, valueLength) > MaxSize {
			return 0
		}
		start = first + second
	}
	if keyLength+valueLength > uint64(len(encoded)-start) {
		return 0
	}
	middle := start + int(keyLength)
	end := middle + int(valueLength)
	// With no spare capacity, an append cannot reach the next record.
	r.Key, r.Value = encoded[start:middle:middle], encoded[middle:end:end]
	return end
}

// Pieces is a Source over slices that each hold whole records.
type Pieces struct {
	Rest    [][]byte
	current []byte
	record  Record
}

// Next implements Source.
func (p *Pieces) Next() (*Record, error) {
	for len(p.current) == 0 {
		if len(p.Rest) == 0 {
			return nil, nil
		}
		p.current, p.Rest = p.Rest[0], p.Rest[1:]
	}
	size := p.record.Parse(p.current)
	if size == 0 {
		return nil, ErrMalformed
	}
	p.current = p.current[size:]
	return &p.record, nil
}
