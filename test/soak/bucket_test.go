package soak_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/test/s3test"
	"shuffleboard.dev/shuffleboard/wire"
)

// objectStore is a real bucket behind a proxy. A nil one stands for none.
type objectStore struct {
	t      *testing.T
	bucket s3test.Bucket
	proxy  *s3test.Proxy
	// whole has the attempts that pass their checks, for each object that the test has read by itself.
	whole map[string]map[int64]bool
}

func newObjectStore(t *testing.T, server *s3test.Server) *objectStore {
	t.Setenv("AWS_ACCESS_KEY_ID", s3test.FirstKeys.ID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3test.FirstKeys.Secret)
	return &objectStore{t, server.Bucket(t), server.Proxy(t, s3test.ProxyOptions{}), map[string]map[int64]bool{}}
}

// flags make the disks so small that local copies keep giving way.
func (o *objectStore) flags() []string {
	if o == nil {
		return nil
	}
	return []string{
		"--object-store", o.proxy.URL(o.bucket) + "/soak", "--upload", "always", "--upload-after", "20ms", "--object-store-cache", "2Mi", "--capacity", "1500Ki",
	}
}

func (o *objectStore) inject(random *rand.Rand) (name string) {
	kind := random.IntN(3)
	o.proxy.Inject([]s3test.Faults{{Outage: true}, {SlowDownEvery: 2}, {CutEvery: 2}}[kind])
	return []string{"bucket outage", "bucket throttling", "cut downloads"}[kind]
}

func (o *objectStore) heal() {
	if o != nil {
		o.proxy.Inject(s3test.Faults{})
	}
}

// holds looks for an output in the bucket, without any daemon's help.
func (o *objectStore) holds(output nodetest.Output) bool {
	if o == nil {
		return false
	}
	prefix := fmt.Sprintf("soak/%s.%s/%d/", output.Namespace, output.App, output.Shuffle)
	for object := range o.bucket.Server.Client.ListObjectsIter(o.t.Context(), o.bucket.Name, minio.ListObjectsOptions{Prefix: prefix}) {
		require.NoError(o.t, object.Err)
		if strings.HasSuffix(object.Key, ".pack") && o.read(object.Key)[output.Attempt] {
			return true
		}
	}
	return false
}

func (o *objectStore) read(key string) map[int64]bool {
	if o.whole[key] != nil {
		return o.whole[key]
	}
	object, err := o.bucket.Server.Client.GetObject(o.t.Context(), o.bucket.Name, key, minio.GetObjectOptions{})
	require.NoError(o.t, err)
	defer object.Close()
	content, err := io.ReadAll(object)
	if err != nil {
		return nil // A removal has just deleted it.
	}
	file := bytes.NewReader(content)
	pack, err := segment.OpenPack(file, file.Size())
	require.NoError(o.t, err, key)
	o.whole[key] = map[int64]bool{}
	for i, fault := range pack.Verify(file, file.Size()) {
		require.NoError(o.t, fault, "damage has spread to %s", key)
		o.whole[key][pack.Members[i].Attempt] = true
	}
	return o.whole[key]
}

func (o *objectStore) checkEmpty() error {
	if o == nil {
		return nil
	}
	return o.bucket.CheckEmpty(o.t.Context())
}

func (r *run) checkBucketWorks() error {
	for _, node := range r.Nodes {
		if state := node.Summary().ObjectStore; state == nil || *state != (wire.ObjectStoreState{}) {
			return fmt.Errorf("the bucket of %s is %+v", node.Name, state)
		}
	}
	return nil
}
