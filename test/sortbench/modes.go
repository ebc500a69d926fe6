package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"shuffleboard.dev/shuffleboard/client"
)

const modeTasks = 16

// workload is a job that either mode can do.
type workload struct {
	name    string
	combine client.Combiner
	source  func(index int) iter.Seq2[[]byte, []byte]
	read    func(ctx context.Context, in client.Input, mode client.Mode, got *tally) error
	want    tally
}

func (b *bench) modes(ctx context.Context) error {
	table := fmt.Sprintf("\n| %.3g million records | `SortMode`, seconds | `HashMode`, seconds |\n|---|---|---|\n", float64(*records)/1e6)
	for _, w := range []workload{
		shuffling("Repartition", func(ctx context.Context, in client.Input, _ client.Mode, got *tally) error {
			return tallyAll(in.Records(ctx), got)
		}),
		shuffling("Group by key", tallyGroups),
		summing(*records / 1000), summing(*records / 2),
	} {
		bySort, byHash := b.inMode(ctx, w, client.SortMode, "sort mode"), b.inMode(ctx, w, client.HashMode, "hash mode")
		if err := race(bySort, byHash); err != nil {
			return err
		}
		table += fmt.Sprintf("| %s | %v | %v |\n", w.name, bySort, byHash)
	}
	fmt.Print(table)
	return nil
}

func (b *bench) inMode(ctx context.Context, w workload, mode client.Mode, name string) *contender {
	return &contender{name: w.name + ", " + name, run: func() (took time.Duration, err error) {
		var parts [modeTasks]tally
		err = b.withDaemons(ctx, nil, func(config client.Config) error {
			start := time.Now()
			defer func() { took = time.Since(start) }()
			return job{
				shuffle: client.Shuffle{Maps: modeTasks, Partitions: modeTasks, Mode: mode, Combine: w.combine},
				atOnce:  cores,
				write:   func(index int, out *client.Writer) error { return writeAll(w.source(index), out) },
				read: func(partition int, in client.Input) error {
					var got tally
					defer func() { parts[partition] = got }()
					return w.read(ctx, in, mode, &got)
				},
			}.run(ctx, config)
		})
		if err != nil {
			return 0, err
		}
		var got tally
		for _, part := range parts {
			got.merge(part)
		}
		return took, got.mustEqual(w.want)
	}}
}

// lines yields one map's share of so many records of 100 bytes.
func lines(total int64, index, maps int) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		_, count := split(total, index, maps)
		for record := range generate(uint64(index), count) {
			if !yield(record[:keySize], record[keySize:]) {
				return
			}
		}
	}
}

func shuffling(name string, read func(context.Context, client.Input, client.Mode, *tally) error) workload {
	w := workload{name: name + ", 100 bytes each", read: read}
	w.source = func(index int) iter.Seq2[[]byte, []byte] { return lines(*records, index, modeTasks) }
	for index := range modeTasks {
		for key, value := range w.source(index) {
			w.want.add(key, value)
		}
	}
	return w
}

// summing counts how often each of so many keys occurs.
func summing(keys int64) workload {
	w := workload{name: fmt.Sprintf("Reduce by key, %d keys", keys), combine: client.Sum}
	w.source = func(index int) iter.Seq2[[]byte, []byte] {
		return func(yield func(key, value []byte) bool) {
			random, key, one := rand.NewPCG(uint64(index), 0), make([]byte, 8), binary.BigEndian.AppendUint64(nil, 1)
			_, count := split(*records, index, modeTasks)
			for range count {
				if binary.LittleEndian.PutUint64(key, random.Uint64()%uint64(keys)); !yield(key, one) {
					return
				}
			}
		}
	}
	w.read = func(ctx context.Context, in client.Input, mode client.Mode, got *tally) error {
		if mode == client.SortMode {
			return tallyGroups(ctx, in, mode, got)
		}
		return tallyAll(in.Aggregate(ctx, client.Sum), got)
	}
	counts := make([]uint64, keys)
	for index := range modeTasks {
		for key := range w.source(index) {
			counts[binary.LittleEndian.Uint64(key)]++
		}
	}
	for key, count := range counts {
		if count > 0 {
			w.want.add(binary.LittleEndian.AppendUint64(nil, uint64(key)), binary.BigEndian.AppendUint64(nil, count))
		}
	}
	return w
}

func writeAll(source iter.Seq2[[]byte, []byte], out *client.Writer) error {
	for key, value := range source {
		if err := out.Write(key, value); err != nil {
			return err
		}
	}
	return nil
}

func tallyAll(all iter.Seq2[client.Record, error], got *tally) error {
	for record, err := range all {
		if err != nil {
			return err
		}
		got.add(record.Key, record.Value)
	}
	return nil
}

func tallyGroups(ctx context.Context, in client.Input, _ client.Mode, got *tally) error {
	var sorted sortedTally
	err := eachInOrder(ctx, in, sorted.addInOrder)
	got.merge(sorted.tally)
	return err
}
