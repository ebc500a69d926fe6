package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"

	"github.com/cespare/xxhash/v2"
)

const (
	keySize    = 10
	recordSize = 100
	bufferSize = 2560 * recordSize
)

// generate yields lines of random printable characters. Nothing compresses them much.
func generate(seed uint64, count int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		random, record := rand.NewPCG(seed, 0), make([]byte, recordSize+4)
		for range count {
			for at := 0; at < recordSize; at += 8 {
				binary.LittleEndian.PutUint64(record[at:], random.Uint64()&0x3f3f3f3f3f3f3f3f+0x3030303030303030)
			}
			if record[recordSize-1] = '\n'; !yield(record[:recordSize]) {
				return
			}
		}
	}
}

// tally is equal for equal records in any order.
type tally struct{ count, sum uint64 }

func (t *tally) add(key, value []byte) {
	t.merge(tally{1, xxhash.Sum64(key) * (xxhash.Sum64(value) | 1)})
}

func (t *tally) merge(other tally) { t.count, t.sum = t.count+other.count, t.sum+other.sum }

func (t tally) mustEqual(want tally) error {
	if t != want {
		return fmt.Errorf("wrong answer: %d records with the sum %x, not %d with %x", t.count, t.sum, want.count, want.sum)
	}
	return nil
}

// sortedTally also requires that keys do not fall.
type sortedTally struct {
	tally
	last []byte
}

func (t *sortedTally) addInOrder(key, value []byte) error {
	if bytes.Compare(t.last, key) > 0 {
		return fmt.Errorf("wrong answer: key %q follows key %q", string(key), t.last)
	}
	t.last = append(t.last[:0], key...)
	t.add(key, value)
	return nil
}

func writeFile(path string, fill func(*bufio.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, bufferSize)
	return errors.Join(fill(out), out.Flush(), file.Close())
}

// readRecords visits up to count records of a file, from the given one on.
func readRecords(path string, first, count int64, visit func(key, value []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	section, buffer := io.NewSectionReader(file, first*recordSize, count*recordSize), make([]byte, min(bufferSize, count*recordSize))
	for {
		n, err := io.ReadFull(section, buffer)
		if n%recordSize != 0 {
			return fmt.Errorf("%s ends inside a record", path)
		}
		for at := 0; at < n; at += recordSize {
			if err := visit(buffer[at:at+keySize], buffer[at+keySize:at+recordSize]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
