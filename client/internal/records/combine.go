package records

import (
	"bytes"
	"fmt"
)

// Combiner folds a value into the total of its key. It may change the total, or append to it.
type Combiner func(key, total, value []byte) []byte

// Keep puts a combiner's result in the memory of its total, since it may be the value, which is not ours to keep.
// One that is there already is not copied, or a total that grows would take quadratic time.
func Keep(total, result []byte) []byte {
	if len(total) > 0 && len(result) > 0 && &total[0] == &result[0] {
		return total[:len(result)]
	}
	return append(total[:0], result...)
}

// CheckSize refuses a record that is over the limit.
func CheckSize(key, value []byte) error {
	if len(key)+len(value) > MaxSize {
		return tooLarge(len(key) + len(value))
	}
	return nil
}

func tooLarge(size int) error {
	return fmt.Errorf("a record of %d bytes is over the limit of %d", size, MaxSize)
}

type combining struct {
	source  Source
	combine Combiner
	started bool
	ahead   *Record
	total   Record
}

// Combine folds the neighbours with equal keys into one record each. With no combiner it changes nothing.
func Combine(source Source, combine Combiner) Source {
	if combine == nil {
		return source
	}
	return &combining{source: source, combine: combine}
}

func (c *combining) Next() (_ *Record, err error) {
	if !c.started {
		c.started = true
		c.ahead, err = c.source.Next()
	}
	if c.ahead == nil {
		return nil, err
	}
	total := &c.total
	total.Partition = c.ahead.Partition
	total.Key = append(total.Key[:0], c.ahead.Key...)
	total.Value = append(total.Value[:0], c.ahead.Value...)
	for {
		if c.ahead, err = c.source.Next(); err != nil {
			return nil, err
		}
		if c.ahead == nil || c.ahead.Partition != total.Partition || !bytes.Equal(c.ahead.Key, total.Key) {
			return total, nil
		}
		total.Value = Keep(total.Value, c.combine(total.Key, total.Value, c.ahead.Value))
		if err := CheckSize(total.Key, total.Value); err != nil {
			return nil, err
		}
	}
}
