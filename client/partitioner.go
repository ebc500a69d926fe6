package client

import (
	"bytes"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

// Partitioner assigns keys to partitions. The zero value does so by their XXH64, the same in every process and release.
type Partitioner struct {
	// bind also gives a fingerprint, by which readers notice maps that placed their keys in different ways.
	bind func(partitions int) (assign func(key []byte) int, fingerprint uint32)
}

func (p Partitioner) forCount(partitions int) (assign func(key []byte) int, fingerprint uint32) {
	if p.bind != nil {
		return p.bind(partitions)
	}
	return func(key []byte) int {
		partition, _ := bits.Mul64(xxhash.Sum64(key), uint64(partitions))
		return int(partition)
	}, 0
}

// ByFunc partitions by a function, whose result must be from 0 to partitions-1.
func ByFunc(assign func(key []byte, partitions int) int) Partitioner {
	return Partitioner{func(partitions int) (func([]byte) int, uint32) {
		return func(key []byte) int { return assign(key, partitions) }, 1
	}}
}

// ByRange gives each partition a range of keys, in rising order, with about equal shares of the sample.
// Every map needs the same sample, in any order. A hundred keys per partition balance them within about 10%.
func ByRange(sample [][]byte) Partitioner {
	sorted := make([][]byte, len(sample))
	for i, key := range sample {
		sorted[i] = bytes.Clone(key)
	}
	slices.SortFunc(sorted, bytes.Compare)
	return Partitioner{func(partitions int) (func([]byte) int, uint32) {
		bounds := newBounds(sorted, partitions)
		digest := xxhash.New()
		for _, key := range bounds.keys {
			_, _ = digest.Write(records.Append(nil, key, nil))
		}
		return bounds.below, uint32(digest.Sum64())
	}}
}

// bounds has the highest key of each partition but the last.
type bounds struct {
	keys     [][]byte
	prefixes []uint64
}

// newBounds shares out what is left of the sample anew after each bound, so that a frequent key empties no partitions.
func newBounds(sorted [][]byte, partitions int) *bounds {
	var b bounds
	for ; partitions > 1 && len(sorted) > 0; partitions-- {
		taken := (len(sorted) + partitions - 1) / partitions
		key := sorted[taken-1]
		for taken < len(sorted) && bytes.Equal(sorted[taken], key) {
			taken++
		}
		b.keys, b.prefixes, sorted = append(b.keys, key), append(b.prefixes, records.Prefix(key)), sorted[taken:]
	}
	return &b
}

// below counts the bounds that are less than a key.
func (b *bounds) below(key []byte) int {
	prefix, prefixes := records.Prefix(key), b.prefixes
	count := 0
	// The outcomes are as good as random, so the search has no branch on them.
	for size := len(prefixes); size > 0; size /= 2 {
		_, isLess := bits.Sub64(prefixes[count+size/2], prefix, 0)
		count += (size - size/2) & -int(isLess)
	}
	if count < len(prefixes) && prefixes[count] == prefix {
		more, _ := slices.BinarySearchFunc(b.keys[count:], key, bytes.Compare)
		count += more
	}
	return count
}

// Sample copies up to size keys, each with the same chance. The same keys in the same order give the same sample.
func Sample(keys iter.Seq[[]byte], size int) [][]byte {
	random := rand.NewPCG(1, 1)
	var sample [][]byte
	var seen uint64
	for key := range keys {
		seen++
		if len(sample) < size {
			sample = append(sample, bytes.Clone(key))
		} else if at, _ := bits.Mul64(random.Uint64(), seen); at < uint64(len(sample)) {
			sample[at] = append(sample[at][:0], key...)
		}
	}
	return sample
}
