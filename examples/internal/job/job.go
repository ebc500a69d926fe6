// Package job is the command line that the examples share. It stands in for a scheduler.
//
// Each task is a process. A map prints its status, and whoever starts the tasks gives all of those to each reduce.
// The processes share an app by the name of their run, so none of them has to outlive the others.
package job

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"shuffleboard.dev/shuffleboard/client"
)

// What a task's process is told, beside the program's argument.
const (
	roleVariable     = "JOB_ROLE"
	runVariable      = "JOB_RUN"
	indexVariable    = "JOB_COMPLETION_INDEX" // Kubernetes sets it in the pods of an indexed Job.
	statusesVariable = "JOB_STATUSES"
)

// Job is one shuffle, with what comes before and after it.
type Job struct {
	// Argument names the program's one argument.
	Argument string
	Shuffle  client.Shuffle
	Map      func(argument string, index int, out *client.Writer) error
	Reduce   func(ctx context.Context, in client.Input, out io.Writer) error
}

// Main runs the task that the environment names, or else all of them on embedded daemons.
func (j Job) Main() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, "usage:", os.Args[0], j.Argument) }
	if flag.Parse(); flag.NArg() != 1 || flag.Arg(0) == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := j.runAll
	if os.Getenv(roleVariable) != "" {
		run = j.runTask
	}
	err := run(ctx, flag.Arg(0))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (j Job) runTask(ctx context.Context, argument string) error {
	role := os.Getenv(roleVariable)
	if role == "plan" {
		_, err := fmt.Println(j.Shuffle.Maps, j.Shuffle.Partitions)
		return err
	}
	var index int
	if _, err := fmt.Sscan(os.Getenv(indexVariable), &index); err != nil {
		return fmt.Errorf("%s: %w", indexVariable, err)
	}
	app, err := client.Share(ctx, os.Getenv(runVariable), client.Config{})
	if err != nil {
		return err
	}
	defer app.Close()
	switch role {
	case "map":
		return j.runMap(ctx, app, argument, index)
	case "reduce":
		return j.runReduce(ctx, app, index)
	case "end":
		return app.End(ctx)
	}
	return fmt.Errorf("%s is %q, but must be plan, map, reduce or end", roleVariable, role)
}

func (j Job) runMap(ctx context.Context, app *client.App, argument string, index int) error {
	writer, err := app.NewWriter(ctx, j.Shuffle, client.Task{Map: index})
	if err != nil {
		return err
	}
	defer writer.Abort()
	if err := j.Map(argument, index, writer); err != nil {
		return err
	}
	status, err := writer.Commit()
	if err != nil {
		return err
	}
	text, err := status.MarshalText()
	if err == nil {
		_, err = fmt.Printf("%s\n", text)
	}
	return err
}

func (j Job) runReduce(ctx context.Context, app *client.App, partition int) error {
	words := strings.Fields(os.Getenv(statusesVariable))
	statuses := make([]client.Status, len(words))
	for i, word := range words {
		if err := statuses[i].UnmarshalText([]byte(word)); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(os.Stdout)
	err := j.Reduce(ctx, app.Input(j.Shuffle, statuses).Partition(partition), out)
	return errors.Join(err, out.Flush())
}
