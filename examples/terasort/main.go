// Terasort generates 100-byte records with 10-byte keys, and sorts them into partitions that follow each other.
// For each partition it checks the order, and prints the lowest and highest key, the number of records and the sum of
// their CRCs, which does not depend on the order.
package main

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math/rand/v2"
	"strconv"

	"shuffleboard.dev/shuffleboard/client"
	"shuffleboard.dev/shuffleboard/examples/internal/job"
)

const maps, partitions, keySize, recordSize = 4, 3, 10, 100

func main() {
	// Each map draws the same sample, and so finds the same ranges.
	var sample [][]byte
	for record := range generate(0, 1000*partitions) {
		sample = append(sample, bytes.Clone(record[:keySize]))
	}
	shuffle := client.Shuffle{Maps: maps, Partitions: partitions, Partitioner: client.ByRange(sample)}
	job.Job{Argument: "RECORDS", Shuffle: shuffle, Map: write, Reduce: validate}.Main()
}

func generate(index int, count uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		random, record := rand.NewChaCha8([32]byte{byte(index)}), make([]byte, recordSize)
		for range count {
			if _, _ = random.Read(record); !yield(record) {
				return
			}
		}
	}
}

func write(records string, index int, out *client.Writer) error {
	total, err := strconv.ParseUint(records, 10, 63)
	if err != nil {
		return fmt.Errorf("%q is not a number of records", records)
	}
	for record := range generate(index, (total+uint64(index))/maps) {
		if err := out.Write(record[:keySize], record[keySize:]); err != nil {
			return err
		}
	}
	return nil
}

func validate(ctx context.Context, in client.Input, out io.Writer) error {
	var first, last []byte
	var count, checksum uint64
	for group, err := range in.Groups(ctx) {
		if err != nil {
			return err
		}
		if count == 0 {
			first = bytes.Clone(group.Key)
		} else if bytes.Compare(last, group.Key) >= 0 {
			return fmt.Errorf("key %x follows key %x", group.Key, last)
		}
		last = append(last[:0], group.Key...)
		for value, err := range group.Values() {
			if err != nil {
				return err
			}
			count++
			checksum += uint64(crc32.Update(crc32.ChecksumIEEE(group.Key), crc32.IEEETable, value))
		}
	}
	_, err := fmt.Fprintf(out, "keys %x to %x records %d checksum %d\n", first, last, count, checksum)
	return err
}
