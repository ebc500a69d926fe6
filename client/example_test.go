package client_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"shuffleboard.dev/shuffleboard/client"
	"shuffleboard.dev/shuffleboard/client/embedded"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Two maps and one reduce, on daemons inside this process. In a labelled pod, client.Config{} takes their place.
func Example() {
	ctx := context.Background()
	daemons, err := embedded.Start()
	check(err)
	defer daemons.Close()
	app, err := client.Start(ctx, daemons.Config)
	check(err)
	defer app.Close()

	pages := []string{"to be or", "not to be"}
	shuffle := client.Shuffle{Maps: len(pages), Partitions: 1}
	var statuses []client.Status
	for number, page := range pages {
		writer, err := app.NewWriter(ctx, shuffle, client.Task{Map: number})
		check(err)
		for word := range strings.FieldsSeq(page) {
			check(writer.Write([]byte(word), fmt.Append(nil, number)))
		}
		status, err := writer.Commit()
		check(err)
		statuses = append(statuses, status)
	}

	for group, err := range app.Input(shuffle, statuses).Partition(0).Groups(ctx) {
		check(err)
		fmt.Printf("%s:", group.Key)
		for page, err := range group.Values() {
			check(err)
			fmt.Printf(" %s", page)
		}
		fmt.Println()
	}
	// Output:
	// be: 0 1
	// not: 1
	// or: 0
	// to: 0 1
}

// A driver's loop: run what is missing, read, and go round again after a loss.
func ExampleTracker() {
	ctx := context.Background()
	daemons, err := embedded.Start()
	check(err)
	defer daemons.Close()
	app, err := client.Start(ctx, daemons.Config)
	check(err)
	defer app.Close()

	shuffle := client.Shuffle{Maps: 3, Mode: client.HashMode, Combine: client.Sum}
	tracker := client.NewTracker(shuffle)
	reduce := func() error {
		for total, err := range app.Input(shuffle, tracker.Statuses()).Aggregate(ctx, client.Sum) {
			if err != nil {
				return err
			}
			fmt.Printf("%s: %d\n", total.Key, binary.BigEndian.Uint64(total.Value))
		}
		return nil
	}
	for {
		for _, task := range tracker.Missing() {
			writer, err := app.NewWriter(ctx, shuffle, task)
			check(err)
			check(writer.Write([]byte("apples"), binary.BigEndian.AppendUint64(nil, 10)))
			status, err := writer.Commit()
			check(err)
			tracker.Add(status)
		}
		err := reduce()
		if lost, ok := errors.AsType[*client.LostError](err); ok {
			tracker.Lose(lost)
			continue
		}
		check(err)
		break
	}
	// Output: apples: 30
}

// With ranges, the partitions in turn are the whole in order.
func ExampleByRange() {
	ctx := context.Background()
	daemons, err := embedded.Start()
	check(err)
	defer daemons.Close()
	app, err := client.Start(ctx, daemons.Config)
	check(err)
	defer app.Close()

	keys := bytes.Fields([]byte("pear fig apple quince lime cherry"))
	shuffle := client.Shuffle{Maps: 1, Partitions: 2, Partitioner: client.ByRange(client.Sample(slices.Values(keys), 200))}
	writer, err := app.NewWriter(ctx, shuffle, client.Task{})
	check(err)
	for _, key := range keys {
		check(writer.Write(key, nil))
	}
	status, err := writer.Commit()
	check(err)

	for partition := range shuffle.Partitions {
		for group, err := range app.Input(shuffle, []client.Status{status}).Partition(partition).Groups(ctx) {
			check(err)
			fmt.Println(partition, string(group.Key))
		}
	}
	// Output:
	// 0 apple
	// 0 cherry
	// 0 fig
	// 1 lime
	// 1 pear
	// 1 quince
}
