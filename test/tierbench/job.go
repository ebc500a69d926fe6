package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"shuffleboard.dev/shuffleboard/test/localspark"
	"shuffleboard.dev/shuffleboard/test/process"
)

// rowBytes is what a row takes in a shuffle block, near enough to size disks and caches before the job runs.
const rowBytes = 100

type shape struct{ maps, reducers, rowsPerBlock int }

func (s *shape) String() string { return fmt.Sprintf("%dx%dx%d", s.maps, s.reducers, s.rowsPerBlock) }

func (s *shape) Set(text string) error {
	if _, err := fmt.Sscanf(text, "%dx%dx%d", &s.maps, &s.reducers, &s.rowsPerBlock); err != nil || min(s.maps, s.reducers, s.rowsPerBlock) < 1 {
		return errors.New("it is not three numbers above 0, such as 200x300x8")
	}
	return nil
}

func (s *shape) blocks() int64 { return int64(s.maps) * int64(s.reducers) }
func (s *shape) rows() int64   { return s.blocks() * int64(s.rowsPerBlock) }
func (s *shape) bytes() int64  { return s.rows() * rowBytes }

// step is what BlocksJob prints after each step. Its counts of tasks and bytes run from the job's start.
type step struct {
	Seconds                float64
	Rows, IDSquares        int64
	MapsRerun, FailedTasks int
	BytesWritten           int64
	ChildProcesses         []int
}

// job is a running BlocksJob.
type job struct {
	*process.Process
	shape  shape
	steps  string
	next   int
	warmUp step
	// bytes is the size of the shuffle as Spark counts it: one copy of the blocks, with no headers or indexes.
	bytes int64
}

// startJob returns when the job has warmed up. It ends by itself after that many reduce stages.
func (b *bench) startJob(ctx context.Context, name string, reads int, settings []string) (*job, error) {
	j := &job{shape: b.shape, steps: filepath.Join(b.dir, name+"-step")}
	var err error
	j.Process, err = b.spark.Submit(ctx, localspark.Job{
		Name: name, Class: "dev.shuffleboard.tpch.BlocksJob", ExecutorMiB: 2048, Settings: settings,
		Args: append(strings.Split(b.shape.String(), "x"), strconv.Itoa(reads), j.steps),
	})
	if err != nil {
		return nil, err
	}
	if j.warmUp, err = j.step(ctx); err != nil {
		j.Stop()
	}
	return j, err
}

func (j *job) step(ctx context.Context) (done step, err error) {
	number := j.next
	j.next++
	if err := os.WriteFile(fmt.Sprint(j.steps, "-", number), nil, 0o600); err != nil {
		return done, err
	}
	err = j.Await(ctx, fmt.Sprint("the end of step ", number), func() (bool, error) {
		_, rest, _ := strings.Cut(j.Output(), fmt.Sprintf("STEP %d ", number))
		line, _, whole := strings.Cut(rest, "\n")
		if !whole {
			return false, nil
		}
		return true, json.Unmarshal([]byte(line), &done)
	})
	if err == nil && done.MapsRerun+done.FailedTasks > 0 {
		err = fmt.Errorf("%d tasks failed and %d maps ran again:\n%.8000s", done.FailedTasks, done.MapsRerun, j.Output())
	}
	return done, err
}

// write runs the map stage, and returns its seconds.
func (j *job) write(ctx context.Context) (float64, error) {
	done, err := j.step(ctx)
	j.bytes = done.BytesWritten - j.warmUp.BytesWritten
	return done.Seconds, err
}

// read runs a reduce stage, checks that each row came once, and returns its seconds.
func (j *job) read(ctx context.Context) (float64, error) {
	done, err := j.step(ctx)
	var squares int64
	for id := range j.shape.rows() {
		squares += id * id
	}
	if err == nil && (done.Rows != j.shape.rows() || done.IDSquares != squares) {
		err = fmt.Errorf("the answer is wrong: %d rows with the sum %d, not %d with %d", done.Rows, done.IDSquares, j.shape.rows(), squares)
	}
	return done.Seconds, err
}
