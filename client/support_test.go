package client

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	renewEvery = 200 * time.Millisecond
	os.Exit(m.Run())
}

// rig is real daemons, and an app on them.
type rig struct {
	*nodetest.Cluster
	t      *testing.T
	config Config
	app    *App
}

func newRig(t *testing.T, nodes int, configure ...func(*shufflenode.Config)) *rig {
	r := &rig{Cluster: nodetest.Start(t, nodes, configure...), t: t}
	tenant := r.Tenant("etl")
	r.config = Config{
		Endpoint: strings.Join(tenant.Endpoints, ","), TokenFile: tenant.TokenFile, CAFile: filepath.Join(r.CredentialsDir, identity.AuthoritiesFile),
		Node: "n1", Memory: 4 << 20, TempDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	}
	var err error
	r.app, err = Start(t.Context(), r.config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.app.Close() })
	return r
}

// join is another process of the app.
func (r *rig) join(change func(*Config)) *App {
	config := r.config
	change(&config)
	app, err := Join(r.t.Context(), r.app.ID(), config)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = app.Close() })
	return app
}

func impatient(c *Config) { c.RetryTimeout, c.LostAfter = 300*time.Millisecond, 300*time.Millisecond }

func (r *rig) fileOf(node string, status Status) string {
	output := nodetest.Output{}
	output.ShuffleID, output.Attempt, output.MapIndex = r.app.shuffleID(Shuffle{ID: status.shuffle}), status.attempt, int32(status.task.Map)
	return r.Node(node).FileOf(output)
}

// files lists those on any node whose names end in the suffix.
func (r *rig) files(suffix string) (paths []string) {
	for _, node := range r.Nodes {
		paths = append(paths, slices.DeleteFunc(node.Files(), func(path string) bool { return !strings.HasSuffix(path, suffix) })...)
	}
	return paths
}

func (r *rig) eventually(what string, condition func() bool) {
	require.Eventually(r.t, condition, time.Minute, 10*time.Millisecond, what)
}

type pair struct{ key, value string }

func sorted(pairs []pair) []pair {
	return slices.SortedFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value)) })
}

// requireSame does not print megabytes.
func requireSame(t require.TestingT, want, got []pair) {
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			require.FailNow(t, fmt.Sprintf("record %d is %.40q, not %.40q", i, got[i], want[i]))
		}
	}
	require.Equal(t, len(want), len(got), "the number of records")
}

// kilobytes makes so many records of about 1,000 bytes.
func kilobytes(seed, count int) []pair {
	random := rand.NewChaCha8([32]byte{byte(seed)})
	pairs, record := make([]pair, count), make([]byte, 1000)
	for i := range pairs {
		_, _ = random.Read(record)
		pairs[i] = pair{string(record[:10]), string(record[10:])}
	}
	return pairs
}

func tryWrite(t *testing.T, app *App, shuffle Shuffle, task Task, pairs []pair) (Status, error) {
	writer, err := app.NewWriter(t.Context(), shuffle, task)
	if err != nil {
		return Status{}, err
	}
	defer writer.Abort()
	for _, p := range pairs {
		if err := writer.Write([]byte(p.key), []byte(p.value)); err != nil {
			return Status{}, err
		}
	}
	return writer.Commit()
}

// write runs every map with so many kilobytes, and gives all records in order.
func (r *rig) write(app *App, shuffle Shuffle, count int) (statuses []Status, all []pair) {
	for index := range shuffle.Maps {
		pairs := kilobytes(index, count)
		status, err := tryWrite(r.t, app, shuffle, Task{Map: index}, pairs)
		require.NoError(r.t, err)
		statuses, all = append(statuses, status), append(all, pairs...)
	}
	return statuses, sorted(all)
}

func drain(all func(func(Record, error) bool)) (pairs []pair, _ error) {
	for record, err := range all {
		if err != nil {
			return pairs, err
		}
		pairs = append(pairs, pair{string(record.Key), string(record.Value)})
	}
	return pairs, nil
}

func drainGroups(t *testing.T, in Input) (pairs []pair, _ error) {
	for group, err := range in.Groups(t.Context()) {
		if err != nil {
			return pairs, err
		}
		if len(pairs) > 0 && pairs[len(pairs)-1].key == string(group.Key) {
			return pairs, fmt.Errorf("key %.40q has two groups", group.Key)
		}
		for value, err := range group.Values() {
			if err != nil {
				return pairs, err
			}
			pairs = append(pairs, pair{string(group.Key), string(value)})
		}
	}
	return pairs, nil
}

func (r *rig) requireReads(want []pair, in Input) {
	got, err := drainGroups(r.t, in)
	require.NoError(r.t, err)
	requireSame(r.t, want, got)
}

// openSpills counts this process's descriptors of files that were made in the directory.
func openSpills(dir string) (count int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir+"/") {
			count++
		}
	}
	return count
}
