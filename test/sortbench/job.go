package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/client"
)

// job is one shuffle, whose tasks run in this process.
type job struct {
	shuffle client.Shuffle
	atOnce  int
	write   func(index int, out *client.Writer) error
	read    func(partition int, in client.Input) error
}

func (j job) run(ctx context.Context, config client.Config) error {
	app, err := client.Start(ctx, config)
	if err != nil {
		return err
	}
	defer app.Close()
	statuses := make([]client.Status, j.shuffle.Maps)
	err = j.each(j.shuffle.Maps, func(index int) error {
		writer, err := app.NewWriter(ctx, j.shuffle, client.Task{Map: index})
		if err != nil {
			return err
		}
		defer writer.Abort()
		if err := j.write(index, writer); err != nil {
			return err
		}
		statuses[index], err = writer.Commit()
		return err
	})
	if err != nil {
		return err
	}
	return j.each(j.shuffle.Partitions, func(partition int) error {
		return j.read(partition, app.Input(j.shuffle, statuses).Partition(partition))
	})
}

func (j job) each(count int, task func(int) error) error {
	var tasks errgroup.Group
	tasks.SetLimit(j.atOnce)
	for index := range count {
		tasks.Go(func() error { return task(index) })
	}
	return tasks.Wait()
}

// split gives one of so many even parts of the records.
func split(total int64, index, parts int) (first, count int64) {
	first = total * int64(index) / int64(parts)
	return first, total*int64(index+1)/int64(parts) - first
}

func eachInOrder(ctx context.Context, in client.Input, visit func(key, value []byte) error) error {
	for group, err := range in.Groups(ctx) {
		if err != nil {
			return err
		}
		for value, err := range group.Values() {
			if err != nil {
				return err
			}
			if err := visit(group.Key, value); err != nil {
				return err
			}
		}
	}
	return nil
}
