package tier_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/test/s3test"
	"shuffleboard.dev/shuffleboard/wire"
)

var (
	shuffle    = nodetest.Shuffle(0)
	everything = wire.ReadRange{End: 1 << 20}
)

// world is daemons, their survey, and a bucket of a real server behind a proxy.
type world struct {
	*nodetest.Cluster
	t        *testing.T
	bucket   s3test.Bucket
	proxy    *s3test.Proxy
	keysDir  string
	surveyor *survey.Surveyor
	outputs  []nodetest.Output
}

// onEachServer runs a test on MinIO and on SeaweedFS.
func onEachServer(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	s3test.Each(t, func(t *testing.T, server *s3test.Server) {
		t.Parallel()
		test(t, newWorld(t, server))
	})
}

// onOneServer is for what does not depend on the kind of server.
func onOneServer(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	test(t, newWorld(t, s3test.Shared(t, s3test.MinIO)))
}

func newWorld(t *testing.T, server *s3test.Server) *world {
	w := &world{t: t, bucket: server.Bucket(t), proxy: server.Proxy(t, s3test.ProxyOptions{TLS: true}), keysDir: t.TempDir()}
	w.setKeys(s3test.FirstKeys)
	require.NoError(t, os.WriteFile(filepath.Join(w.keysDir, "ca"), w.proxy.CA, 0o600))
	return w
}

// setKeys saves them as an editor on Windows would.
func (w *world) setKeys(keys s3test.Keys) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.keysDir, "AWS_ACCESS_KEY_ID"), []byte(keys.ID+"\r\n"), 0o600))
	require.NoError(w.t, os.WriteFile(filepath.Join(w.keysDir, "AWS_SECRET_ACCESS_KEY"), []byte(keys.Secret+"\n"), 0o600))
}

func always(config *shufflenode.Config) { config.Tier.Always = true }

func capacity(bytes int64) func(*shufflenode.Config) {
	return func(config *shufflenode.Config) { config.Store.Capacity = bytes }
}

func (w *world) start(nodes int, configure ...func(*shufflenode.Config)) {
	withBucket := func(config *shufflenode.Config) {
		config.Tier = &tier.Config{UploadAfter: 300 * time.Millisecond, Bucket: bucket.Config{
			URL: strings.TrimPrefix(w.proxy.URL(w.bucket), "https://") + "/team/cluster/", KeysDir: w.keysDir, CAFile: filepath.Join(w.keysDir, "ca"),
		}}
	}
	w.Cluster = nodetest.Start(w.t, nodes, slices.Insert(configure, 0, withBucket)...)
	w.surveyor = survey.New(w.Client, nil)
	w.surveyor.RepairAfter = 0
}

func (w *world) eventually(what string, condition func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(w.t, time.Now().Before(deadline), "never happened: %s", what)
	}
}

// put waits while the node makes room, as a map task does.
func (w *world) put(node *nodetest.Node, output nodetest.Output) {
	w.eventually("room", func() bool {
		_, err := node.Put(w.t.Context(), output)
		require.True(w.t, err == nil || wire.CodeOf(err) == wire.Busy, "%v", err)
		return err == nil
	})
	w.outputs = append(w.outputs, output)
}

func (w *world) write(count int, blockSizes ...int) {
	for range count {
		attempt := len(w.outputs)
		w.put(w.Nodes[attempt%len(w.Nodes)], nodetest.NewOutput(shuffle, int64(attempt), blockSizes...))
	}
}

func (w *world) survey() survey.Report { return w.surveyor.Run(w.t.Context(), w.Members(), 2) }

func (w *world) reported() survey.Shuffle {
	if apps := w.survey().Apps; len(apps) > 0 && len(apps[0].Shuffles) > 0 {
		return apps[0].Shuffles[0]
	}
	return survey.Shuffle{}
}

func (w *world) awaitUploaded() {
	w.t.Helper()
	w.eventually("all is uploaded", func() bool { return w.reported().Uploaded == len(w.outputs) })
}

func (w *world) wipeAll() {
	for _, node := range w.Nodes {
		node.Wipe()
	}
	for _, node := range w.Nodes {
		node.Start()
	}
	w.Client.Close()
}

func (w *world) problem(node *nodetest.Node) (problem string, known bool) {
	if state := node.Summary().ObjectStore; state != nil {
		return state.Problem, true
	}
	return "", false
}

func (w *world) awaitProblem(node *nodetest.Node, part string) {
	w.t.Helper()
	var problem string
	defer func() { w.t.Log(problem) }()
	w.eventually("the problem "+part, func() (known bool) {
		problem, known = w.problem(node)
		return known && strings.Contains(problem, part) && (part != "" || problem == "")
	})
}

// packs gives the size of each pack in the bucket.
func (w *world) packs() map[string]int64 {
	objects, err := w.bucket.Objects(w.t.Context())
	require.NoError(w.t, err)
	maps.DeleteFunc(objects, func(key string, _ int64) bool { return !strings.HasSuffix(key, ".pack") })
	return objects
}

func (w *world) requireUploadedOnce() {
	var stored, written int64
	for _, size := range w.packs() {
		stored += size
	}
	for _, output := range w.outputs {
		written += int64(len(output.Stream()))
	}
	// One segment more would exceed this.
	require.Less(w.t, stored, written+written/int64(len(w.outputs))/2)
}

func (w *world) endApp() {
	for _, node := range w.Nodes {
		if node.Running() {
			require.NoError(w.t, w.Client.EndApp(w.t.Context(), node.URL, shuffle.AppID))
		}
	}
}

func (w *world) awaitEmptyBucket() {
	w.t.Helper()
	w.eventually("an empty bucket", func() bool { return w.bucket.CheckEmpty(w.t.Context()) == nil })
}
