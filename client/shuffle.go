package client

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
)

// MaxPartitions bounds the partitions of a shuffle. A status has a byte for each, and a Writer eight more.
const MaxPartitions = 1 << 20

// Mode says what a map does with its records besides partitioning them. It changes the cost, and never the result.
type Mode int

const (
	// SortMode orders each partition in the map, so that [Input.Groups] only merges.
	SortMode Mode = iota
	// HashMode sorts no keys, and combines through a hash table. It suits [Input.Records] and [Input.Aggregate].
	HashMode
)

// Combiner folds a value into the total of its key, and returns the new total. The first value is the first total.
// It may change total, append to it or return part of it, or return value, and must keep none of its arguments.
// It runs any number of times, on totals too, in any order and on several goroutines: it must be associative and commutative.
// A panic of it in the background becomes the error of its task.
type Combiner func(key, total, value []byte) []byte

// Sum is a [Combiner] for values that are big-endian uint64s. It panics on a value of another length.
func Sum(_, total, value []byte) []byte {
	if len(total) != 8 || len(value) != 8 {
		panic(fmt.Sprintf("client.Sum needs values of 8 bytes, but got %d and %d", len(total), len(value)))
	}
	binary.BigEndian.PutUint64(total, binary.BigEndian.Uint64(total)+binary.BigEndian.Uint64(value))
	return total
}

// Shuffle describes one exchange of records. Every map must use the same. Readers need only ID, Maps and Combine.
type Shuffle struct {
	// ID tells the shuffle from the others of its app.
	ID int
	// Maps is the number of map tasks.
	Maps int
	// Partitions is the number of partitions. For 0, see [App.Partitions].
	Partitions int
	// Upstream describes the data sets that the maps read. It matters only when Partitions is 0.
	Upstream []Upstream
	// Partitioner hashes the key, unless it comes from [ByRange] or [ByFunc].
	Partitioner Partitioner
	Mode        Mode
	// Combine, if set, shrinks the records of each key before they are stored.
	Combine Combiner
	// Compress compresses each block with S2, where that makes it smaller.
	Compress bool
}

// Upstream describes an input of a shuffle's maps.
type Upstream struct {
	Partitions int
	// Partitioned says that a partitioner placed its records, as one does in the output of a shuffle.
	Partitioned bool
}

// Partitions gives the number of a shuffle's partitions. If the shuffle does not give one, it is the most among the
// upstream partitioners, else Config.Parallelism, else that of the largest input. With no inputs listed, that is Maps.
func (a *App) Partitions(shuffle Shuffle) int {
	var ofPartitioner, ofInput int
	for _, input := range shuffle.Upstream {
		if ofInput = max(ofInput, input.Partitions); input.Partitioned {
			ofPartitioner = max(ofPartitioner, input.Partitions)
		}
	}
	return cmp.Or(shuffle.Partitions, ofPartitioner, a.config.Parallelism, ofInput, shuffle.Maps, 1)
}

func (s Shuffle) validate() error {
	switch {
	case s.ID < 0 || s.ID > math.MaxInt32:
		return fmt.Errorf("Shuffle.ID is %d, but must be from 0 to %d", s.ID, math.MaxInt32)
	case s.Maps < 0 || s.Maps > math.MaxInt32:
		return fmt.Errorf("Shuffle.Maps is %d, but must be from 0 to %d", s.Maps, math.MaxInt32)
	case s.Mode != SortMode && s.Mode != HashMode:
		return fmt.Errorf("Shuffle.Mode is %d, but must be SortMode or HashMode", s.Mode)
	}
	return nil
}
