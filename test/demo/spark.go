package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"shuffleboard.dev/shuffleboard/test/localspark"
	"shuffleboard.dev/shuffleboard/test/tpch"
)

const executors = localspark.Executors

// spark is a Spark home, and the size of the job to run on it.
type spark struct {
	localspark.Spark
	scale float64
}

// runAndKill runs the job, and kills every executor after the map stage. It calls moreFaults at the same point.
func (s spark) runAndKill(ctx context.Context, name string, settings []string, moreFaults func() error) (tpch.Run, error) {
	var result tpch.Run
	resumeFile := filepath.Join(s.Home, name+".resume")
	progress("starting a driver and %d executor processes", executors)
	driver, err := s.Submit(ctx, localspark.Job{Name: name, Settings: settings, Args: []string{fmt.Sprint(s.scale), resumeFile}})
	if err != nil {
		return result, err
	}
	defer driver.Stop()
	await := func(what string, done func(tpch.Report) bool) (report tpch.Report, err error) {
		err = driver.Await(ctx, what, func() (bool, error) {
			report, err = tpch.Latest(driver.Output())
			return done(report), err
		})
		return report, err
	}

	if _, err := await("the job starts", func(r tpch.Report) bool { return r.Phase != "" }); err != nil {
		return result, err
	}
	progress("map stage: generating and shuffling lineitem and orders")
	if result.Paused, err = await("the map stage ends", func(r tpch.Report) bool { return r.Phase == tpch.Paused }); err != nil {
		return result, err
	}
	progress("%d map tasks wrote %d rows", result.Paused.Maps, result.Paused.RecordsWritten)

	if err := moreFaults(); err != nil {
		return result, err
	}
	if err := killExecutors(result.Paused.ChildProcesses); err != nil {
		return result, err
	}
	if _, err := await("new executors start", func(r tpch.Report) bool {
		return r.ExecutorsLost >= executors && r.Executors == executors
	}); err != nil {
		return result, err
	}

	progress("join and aggregation, on new executors")
	if err := os.WriteFile(resumeFile, nil, 0o600); err != nil {
		return result, err
	}
	if result.Done, err = await("the job ends", func(r tpch.Report) bool { return r.Phase == tpch.Done }); err != nil {
		return result, err
	}
	progress("done, with %d map tasks rerun", result.Done.MapsRerun)
	return result, driver.Wait(ctx)
}

func killExecutors(pids []int) error {
	if len(pids) != executors {
		return fmt.Errorf("the driver's child processes are %v, not %d executors", pids, executors)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
			return fmt.Errorf("killing executor %d: %w", pid, err)
		}
	}
	progress("killed every executor (kill -9 %s)", strings.Trim(fmt.Sprint(pids), "[]"))
	return nil
}
