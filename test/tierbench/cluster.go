package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"shuffleboard.dev/shuffleboard/test/daemons"
	"shuffleboard.dev/shuffleboard/test/s3test"
	"shuffleboard.dev/shuffleboard/wire"
)

const nodes = 3

func (b *bench) startDaemons(ctx context.Context, name string, flags ...string) (*daemons.Cluster, error) {
	return daemons.Start(ctx, daemons.Config{
		Bin: b.bin, Dir: filepath.Join(b.dir, name), Count: nodes, Flags: flags, Env: s3test.FirstKeys.Env(),
	})
}

// wipe kills the daemons and removes their data.
func wipe(cluster *daemons.Cluster) (err error) {
	cluster.Stop()
	for _, d := range cluster.Daemons {
		err = errors.Join(err, os.RemoveAll(d.DataDir))
	}
	return err
}

func summaries(ctx context.Context, cluster *daemons.Cluster) (all []wire.Summary, err error) {
	for _, url := range cluster.URLs() {
		summary, err := cluster.Admin.Summary(ctx, url)
		if err != nil {
			return nil, err
		}
		all = append(all, summary)
	}
	return all, nil
}

// eventually polls until check returns nil, and otherwise fails with its last error.
func eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := check()
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// meter reads how much CPU time some processes have had, which says where a stage's time went.
type meter struct {
	names []string
	pids  [][]int
	last  []float64
}

func (m *meter) add(name string, pids ...int) {
	m.names, m.pids, m.last = append(m.names, name), append(m.pids, pids), append(m.last, cpuSeconds(pids))
}

func newMeter(j *job, cluster *daemons.Cluster) *meter {
	m := &meter{}
	m.add("Spark", append([]int{j.PID}, j.warmUp.ChildProcesses...)...)
	if cluster != nil {
		m.add("daemons", daemonPIDs(cluster)...)
	}
	return m
}

func daemonPIDs(cluster *daemons.Cluster) (pids []int) {
	for _, d := range cluster.Daemons {
		pids = append(pids, d.PID)
	}
	return pids
}

// lap gives the CPU time since the last lap.
func (m *meter) lap() string {
	var parts []string
	for i, name := range m.names {
		now := cpuSeconds(m.pids[i])
		parts = append(parts, fmt.Sprintf("%s %.1f", name, now-m.last[i]))
		m.last[i] = now
	}
	return "CPU seconds: " + strings.Join(parts, ", ")
}

func cpuSeconds(pids []int) (seconds float64) {
	for _, pid := range pids {
		if process, err := procfs.NewProc(pid); err == nil {
			stat, _ := process.Stat() // A process that has gone counts as 0.
			seconds += stat.CPUTime()
		}
	}
	return seconds
}

// sample calls look every so often, until the function that it returns is called.
func sample(every time.Duration, look func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var looking sync.WaitGroup
	looking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(every) {
			look()
		}
	})
	return func() { cancel(); looking.Wait() }
}

// watchDisks returns a function that stops watching, and gives the most bytes that were seen in one data directory.
func watchDisks(cluster *daemons.Cluster) (fullest func() int64) {
	var most int64
	stop := sample(200*time.Millisecond, func() {
		for _, d := range cluster.Daemons {
			var bytes int64
			// Files come and go during the walk.
			_ = filepath.Walk(d.DataDir, func(_ string, file os.FileInfo, err error) error {
				if err == nil && !file.IsDir() {
					bytes += file.Size()
				}
				return nil
			})
			most = max(most, bytes)
		}
	})
	return func() int64 { stop(); return most }
}
