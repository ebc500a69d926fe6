package controllers_test

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
	"shuffleboard.dev/shuffleboard/test/s3test"
	"shuffleboard.dev/shuffleboard/wire"
)

// tier follows the pod's flags. It is nil with no object store, and signs in only with keys.
func (d daemon) tier() *tier.Config {
	if d.flag("--object-store") == "" {
		return nil
	}
	config := &tier.Config{
		Bucket: bucket.Config{URL: d.flag("--object-store"), KeysDir: d.mount},
		Always: d.flag("--upload") == "always", UploadAfter: interval, CacheBytes: 1 << 20,
	}
	if file := d.flag("--object-store-ca"); file != "" {
		config.Bucket.CAFile = filepath.Join(d.mount, path.Base(file))
	}
	return config
}

func accessKeys(keys s3test.Keys) identity.Files {
	return identity.Files{"AWS_ACCESS_KEY_ID": []byte(keys.ID + "\n"), "AWS_SECRET_ACCESS_KEY": []byte(keys.Secret + "\r\n")}
}

// awaitStore keeps the daemons' Secret in sync until the condition ObjectStoreReady has the text.
func (s *suite) awaitStore(t *testing.T, cluster string, daemons []daemon, text string) {
	t.Helper()
	s.awaitStatus(t, cluster, func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		for _, d := range daemons {
			s.remount(t, d)
		}
		require.Contains(c, conditionText(status, v1alpha1.ObjectStoreReadyCondition), text)
		encoded, err := json.Marshal(status)
		require.NoError(c, err)
		assert.NotContains(t, string(encoded), "secret-access-key")
	})
}

func (s *suite) forceDeletion(t *testing.T, name string) {
	s.editCluster(t, name, func(cluster *v1alpha1.ShuffleCluster) {
		cluster.Annotations = map[string]string{v1alpha1.ForceDeleteAnnotation: "true"}
	})
	s.deleteCluster(t, name)
	s.awaitGone(t, name)
}

func (s *suite) testObjectStore(t *testing.T) {
	server := s3test.Shared(t, s3test.MinIO)
	objects, proxy := server.Bucket(t), server.Proxy(t, s3test.ProxyOptions{TLS: true})
	// The same name, with another UID.
	const neighbour = "team/bucketed-0/default.00000000000000000000000000000000/2/theirs.pack"
	require.NoError(t, objects.Put(t.Context(), neighbour, "theirs"))
	nodes := s.createNodes(t, "bucketed-", 2)
	daemons := s.startClusterOn(t, "bucketed", fmt.Sprintf(
		`{objectStore: {endpoint: "%s/", bucket: %s, prefix: /team/, upload: Always, caSecretName: s3-ca, credentials: {secretName: s3-keys}}}`,
		proxy.Endpoint, objects.Name), nodes)
	s.awaitStore(t, "bucketed", daemons, "False: the Secret ops/s3-keys of spec.objectStore.credentials.secretName: it does not exist")
	startApp(t, daemons, wire.AppInfo{Name: "nightly"}, 0, 1, 2)
	eventually(t, func(c *assert.CollectT) { require.Equal(c, nodes, s.guarded(t, nodes)) })

	s.putSecret(t, "s3-ca", identity.Files{"ca.crt": proxy.CA})
	s.putSecret(t, "s3-keys", accessKeys(s3test.Keys{ID: s3test.FirstKeys.ID, Secret: "wrong-secret-access-key"}))
	s.awaitStore(t, "bucketed", daemons, "ignature")
	generation := s.daemonSet(t, "bucketed", "default").Generation
	s.putSecret(t, "s3-keys", accessKeys(s3test.SecondKeys))
	s.awaitStore(t, "bucketed", daemons, "True: objects go under "+proxy.URL(objects)+"/team/bucketed-")
	s.awaitStatus(t, "bucketed", func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		require.EqualValues(c, 3, status.Shuffles[0].Uploaded)
		require.Empty(c, s.guarded(t, nodes))
	})

	s.editCluster(t, "bucketed", func(cluster *v1alpha1.ShuffleCluster) { cluster.Spec.ObjectStore = nil })
	_, waiting := s.awaitCondition(t, "bucketed", v1alpha1.ReconcilingCondition, v1alpha1.ChangeWaitingReason)
	require.Contains(t, waiting.Message, `spec.objectStore waits for live apps (1: "nightly" in default)`)
	require.Equal(t, generation, s.daemonSet(t, "bucketed", "default").Generation, "no daemon has restarted")

	// The deletion waits for this node for some rounds, in which the app is gone and the store must stay.
	daemons[1].stop()
	s.forceDeletion(t, "bucketed")
	left, err := objects.Objects(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[string]int64{neighbour: 6}, left)
	require.Empty(t, s.events(t, "bucketed", v1alpha1.ObjectsLeftReason))
}

func (s *suite) testObjectStoreMoves(t *testing.T) {
	objects := s3test.Shared(t, s3test.MinIO).Bucket(t)
	s.putSecret(t, "moving-keys", accessKeys(s3test.FirstKeys))
	daemons := s.startClusterOn(t, "moving", fmt.Sprintf(`{objectStore: {endpoint: "http://%s", bucket: %s, upload: Always, credentials: {secretName: moving-keys}}}`,
		objects.Server.Address, objects.Name), []string{"n1"})
	app := startApp(t, daemons, wire.AppInfo{}, 0)
	s.awaitStatus(t, "moving", func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		require.Len(c, status.Shuffles, 1)
		require.EqualValues(c, 1, status.Shuffles[0].Uploaded)
	})
	s.editCluster(t, "moving", func(cluster *v1alpha1.ShuffleCluster) { cluster.Spec.ObjectStore.Prefix = "next" })
	s.awaitCondition(t, "moving", v1alpha1.ReconcilingCondition, v1alpha1.ChangeWaitingReason)
	endApp(t, daemons, app)
	eventually(t, func(c *assert.CollectT) { require.Greater(c, s.daemonSet(t, "moving", "default").Generation, int64(1)) })
	daemons[0].stop()
	left, err := objects.Objects(t.Context())
	require.NoError(t, err)
	require.Empty(t, left)
}

func (s *suite) testWrongBucket(t *testing.T) {
	s.putSecret(t, "typo-keys", accessKeys(s3test.FirstKeys))
	daemons := s.startClusterOn(t, "typo", fmt.Sprintf(`{objectStore: {endpoint: "http://%s", bucket: misspelt, credentials: {secretName: typo-keys}}}`,
		s3test.Shared(t, s3test.MinIO).Address), []string{"n1"})
	s.awaitStore(t, "typo", daemons, "does not exist")
	startApp(t, daemons, wire.AppInfo{}, 0)
	s.awaitCondition(t, "typo", v1alpha1.ReadyCondition, v1alpha1.NodesServingReason)

	s.editCluster(t, "typo", func(cluster *v1alpha1.ShuffleCluster) { cluster.Spec.ObjectStore.Bucket = "another" })
	s.awaitStore(t, "typo", daemons, "Unknown: no daemon has tried")
	require.Contains(t, daemon{pod: s.createDaemonPod(t, "typo", "n2")}.flag("--object-store"), "/another/typo-", "no objects, so no wait")

	s.editCluster(t, "typo", func(cluster *v1alpha1.ShuffleCluster) { cluster.Spec.ObjectStore.Bucket = "misspelt" })
	s.awaitStore(t, "typo", daemons, "does not exist")
	s.forceDeletion(t, "typo")
	require.Contains(t, s.awaitEvent(t, "typo", v1alpha1.ObjectsLeftReason), "/misspelt/typo-")
}

func (s *suite) testWorkloadIdentity(t *testing.T) {
	const roleKey = "eks.amazonaws.com/role-arn"
	s.create(t, clusterManifest("role", `{objectStore: {endpoint: "127.0.0.1:1", bucket: abc, cacheSize: 512Mi,
  credentials: {workloadIdentity: {serviceAccountAnnotations: {`+roleKey+`: first}}}}}`))
	before := s.daemonSet(t, "role", "default")
	require.Equal(t, "1Gi", before.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String())
	s.editCluster(t, "role", func(cluster *v1alpha1.ShuffleCluster) {
		cluster.Spec.ObjectStore.Credentials.WorkloadIdentity.ServiceAccountAnnotations[roleKey] = "second\n"
	})
	eventually(t, func(c *assert.CollectT) {
		require.Greater(c, s.daemonSet(t, "role", "default").Generation, before.Generation, "only a new pod takes up the role")
	})
	var account corev1.ServiceAccount
	require.NoError(t, s.Get(t.Context(), key("shuffleboard-role"), &account))
	require.Equal(t, "second", account.Annotations[roleKey])
}
