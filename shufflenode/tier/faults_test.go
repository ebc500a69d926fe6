package tier_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/test/s3test"
	"shuffleboard.dev/shuffleboard/wire"
)

func isPack(r *http.Request, method string) bool {
	return r.Method == method && strings.HasSuffix(r.URL.Path, ".pack")
}

func TestAFailedReadBackKeepsTheObjectOnWhichOthersMayRely(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		var deletes atomic.Int64
		w.proxy.Inject(s3test.Faults{Revoked: s3test.FirstKeys.ID, Only: func(r *http.Request) bool {
			if isPack(r, http.MethodDelete) {
				deletes.Add(1)
			}
			return isPack(r, http.MethodGet)
		}})
		w.start(1, always)
		w.write(1, 1000)
		w.eventually("a second try", func() bool { return w.proxy.Traffic().Faulted >= 2 })
		assert.Zero(t, deletes.Load())
		w.proxy.Inject(s3test.Faults{})
		w.awaitUploaded()
		assert.Len(t, w.packs(), 1)
	})
}

func TestABucketThatTakesProbesButNoPacksStaysAProblem(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		w.proxy.Inject(s3test.Faults{Revoked: s3test.FirstKeys.ID, Only: func(r *http.Request) bool { return isPack(r, http.MethodPut) }})
		w.start(1, always)
		w.write(1, 1000)
		w.awaitProblem(w.Nodes[0], "cannot write to")
		w.eventually("a third try", func() bool {
			problem, _ := w.problem(w.Nodes[0])
			require.NotEmpty(t, problem, "writers and evacuations would wait for the bucket for ever")
			return w.proxy.Traffic().Faulted >= 3
		})
		w.endApp()
		w.awaitProblem(w.Nodes[0], "")
	})
}

func TestRoomIsMadeForATenantWhoseDefaultQuotaAnotherHasShrunk(t *testing.T) {
	onOneServer(t, func(_ *testing.T, w *world) {
		w.start(1, capacity(10<<20))
		w.write(5, 1<<20)
		other := shuffle
		other.Namespace = "other"
		// It fits the half that is free, but not nine tenths of it.
		w.put(w.Nodes[0], nodetest.NewOutput(other, 0, 4800<<10))
	})
}

func TestANodeThatIsAskedUploadsAgainWhatHasLeftTheBucket(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		w.start(1, always)
		w.write(1, 1000)
		w.awaitUploaded()
		for key := range w.packs() {
			require.NoError(t, w.bucket.Server.Client.RemoveObject(t.Context(), w.bucket.Name, key, minio.RemoveObjectOptions{}))
		}
		w.eventually("a new object", func() bool {
			declined, err := w.Client.Offload(t.Context(), w.Nodes[0].URL, shuffle, []int64{0})
			require.NoError(t, err)
			require.Empty(t, declined)
			return len(w.packs()) > 0
		})
	})
}

func TestNoUploadLandsAfterTheBucketWasEmptied(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		held, release := make(chan struct{}, 8), make(chan struct{})
		w.proxy.Inject(s3test.Faults{Only: func(r *http.Request) bool {
			if isPack(r, http.MethodPost) && r.URL.Query().Has("uploads") {
				held <- struct{}{}
				<-release
			}
			return false
		}})
		w.start(1, always)
		w.write(1, 9<<20)
		w.eventually("an upload", func() bool { return len(held) > 0 })
		require.NoError(t, w.Client.Purge(t.Context(), w.Nodes[0].URL))
		require.NoError(t, w.Client.EmptyBucket(t.Context(), w.Nodes[0].URL))
		close(release)
		time.Sleep(2 * time.Second)
		assert.Empty(t, w.packs())
	})
}

func TestALimitThatNoUploadCanLiftIsRefusedAtOnce(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		w.start(1)
		var keys []string
		for app := range 9001 {
			keys = append(keys, shuffle.Namespace+"."+nodetest.App(app+2).App+"/0/00000000-0-0-1-0000000000000000.pack.partial")
		}
		for some := range slices.Chunk(keys, 200) {
			require.NoError(t, w.Client.AssignObjects(t.Context(), w.Nodes[0].URL, some))
		}
		_, err := w.Nodes[0].Put(t.Context(), nodetest.NewOutput(shuffle, 0, 1000))
		assert.Equal(t, wire.OverQuota, wire.CodeOf(err), "%v", err)
	})
}

func TestABucketThatHangsMidUploadDoesNotHoldUpAStop(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		w.proxy.Inject(s3test.Faults{Hang: true, Only: func(r *http.Request) bool { return r.URL.Query().Has("uploadId") }})
		w.start(1, always)
		w.write(1, 9<<20)
		w.eventually("a part hangs", func() bool { return w.proxy.Traffic().Faulted > 0 })
		began := time.Now()
		w.Nodes[0].Stop()
		assert.Less(t, time.Since(began), 30*time.Second, "a pod's default grace period")
	})
}

func TestAListingThatFailsDoesNotHideObjectsThatAnEarlierOneShowed(t *testing.T) {
	onOneServer(t, func(t *testing.T, w *world) {
		w.start(1, always)
		w.write(1, 1000)
		w.awaitUploaded()
		var listings atomic.Int64
		w.Nodes[0].Wipe()
		// Only the reader's first listing works.
		w.proxy.Inject(s3test.Faults{Revoked: s3test.FirstKeys.ID, Only: func(r *http.Request) bool {
			query := r.URL.Query()
			return query.Has("list-type") && (!strings.HasSuffix(query.Get("prefix"), "/0/") || listings.Add(1) > 1)
		}})
		w.wipeAll()
		_, err := w.Nodes[0].Get(t.Context(), shuffle, everything, 999)
		require.NoError(t, err)
		assert.NoError(t, w.Nodes[0].CheckRead(everything, w.outputs...))
	})
}
