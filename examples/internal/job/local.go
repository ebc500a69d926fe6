package job

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/client/embedded"
)

// runAll starts daemons in this process, and a process for each task.
func (j Job) runAll(ctx context.Context, argument string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	daemons, err := embedded.Start()
	if err != nil {
		return err
	}
	defer daemons.Close()
	env := slices.Concat(os.Environ(), daemons.Env, []string{runVariable + "=" + rand.Text()})
	run := func(ctx context.Context, role string, index int, out io.Writer) error {
		task := exec.CommandContext(ctx, program, "--", argument)
		task.Env = slices.Concat(env, []string{roleVariable + "=" + role, fmt.Sprint(indexVariable, "=", index)})
		task.Stdout, task.Stderr = out, os.Stderr
		if err := task.Run(); err != nil {
			return fmt.Errorf("%s %d: %w", role, index, err)
		}
		return nil
	}

	statuses := make([]string, j.Shuffle.Maps)
	maps, mapping := errgroup.WithContext(ctx)
	maps.SetLimit(runtime.GOMAXPROCS(0))
	for index := range statuses {
		maps.Go(func() error {
			var status strings.Builder
			err := run(mapping, "map", index, &status)
			statuses[index] = status.String()
			return err
		})
	}
	if err := maps.Wait(); err != nil {
		return err
	}
	env = append(env, statusesVariable+"="+strings.Join(statuses, ""))
	// One at a time, so that their lines do not mix.
	for partition := range j.Shuffle.Partitions {
		if err := run(ctx, "reduce", partition, os.Stdout); err != nil {
			return err
		}
	}
	return nil
}
