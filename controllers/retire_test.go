package controllers_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/wire"
)

func (s *suite) editPool(t *testing.T, cluster string, change func(*v1alpha1.Pool)) {
	edit(t, s, &v1alpha1.ShuffleCluster{}, cluster, func(cluster *v1alpha1.ShuffleCluster) { change(&cluster.Spec.Pools[0]) })
	s.awaitCondition(t, cluster, v1alpha1.ReadyCondition, v1alpha1.NodesServingReason)
}

func (s *suite) currentPod(t *testing.T, d daemon) *corev1.Pod {
	var pod corev1.Pod
	assert.NoError(t, s.Get(t.Context(), key(d.pod.Name), &pod))
	return &pod
}

func (s *suite) deleted(t *testing.T, daemons []daemon) []daemon {
	return slices.DeleteFunc(slices.Clone(daemons), func(d daemon) bool { return s.currentPod(t, d).DeletionTimestamp == nil })
}

// finish stands in for the kubelet of a pod that the operator has deleted.
func (s *suite) finish(t *testing.T, d daemon) {
	require.Empty(t, d.files(t), "the old path keeps no data")
	d.stop()
	require.NoError(t, s.Delete(t.Context(), d.pod, client.GracePeriodSeconds(0)))
}

func (s *suite) awaitSegments(t *testing.T, cluster string, nodes, segments int) {
	s.awaitStatus(t, cluster, func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		require.Len(c, status.Nodes, nodes)
		require.EqualValues(c, nodes, status.ServingNodes)
		require.Len(c, status.Shuffles, 1)
		require.EqualValues(c, segments, status.Shuffles[0].Segments)
	})
}

func (s *suite) testPathChange(t *testing.T) {
	nodes := s.createNodes(t, "path-", 3)
	daemons := s.startClusterOn(t, "path", `{copies: 1}`, nodes)
	startApp(t, daemons, wire.AppInfo{}, 0, 1, 2, 3, 4, 5)

	s.editPool(t, "path", func(pool *v1alpha1.Pool) {
		pool.Volumes = append(pool.Volumes, v1alpha1.Volume{HostPath: &v1alpha1.HostPathVolume{Path: "/mnt/new"}})
	})
	require.Contains(t, s.currentPod(t, daemons[0]).Labels, v1alpha1.PoolLabel, "one more disk is a plain restart")

	s.editPool(t, "path", func(pool *v1alpha1.Pool) { pool.Volumes = pool.Volumes[1:] })
	s.matchNodes(t, "path", 3)
	s.awaitCondition(t, "path", v1alpha1.ReconcilingCondition, v1alpha1.RollingOutReason)
	var successors []*corev1.Pod
	for _, node := range nodes {
		successors = append(successors, s.createDaemonPod(t, "path", node))
	}
	for i, old := range slices.Clone(daemons) {
		eventually(t, func(c *assert.CollectT) { require.NotNil(c, s.currentPod(t, old).DeletionTimestamp) })
		s.finish(t, old)
		if i == 0 {
			time.Sleep(5 * interval)
			require.Empty(t, s.deleted(t, daemons[1:]), "a successor that is not up holds back the rest")
		}
		daemons[i] = s.runDaemon(t, successors[i])
		introduce(daemons)
	}
	s.awaitSegments(t, "path", 3, 6)
	s.awaitCondition(t, "path", v1alpha1.ReconcilingCondition, v1alpha1.AsExpectedReason)
}

func (s *suite) testSelectorChange(t *testing.T) {
	nodes := s.createNodes(t, "selector-", 3)
	old := s.startClusterOn(t, "selector", `{copies: 1}`, nodes[:2])
	startApp(t, old, wire.AppInfo{}, 0, 1, 2, 3)
	choose := func(selector map[string]string) {
		s.editPool(t, "selector", func(pool *v1alpha1.Pool) { pool.NodeSelector = selector })
	}

	choose(map[string]string{"not a label": "x"})
	require.Contains(t, s.currentPod(t, old[0]).Labels, v1alpha1.PoolLabel, "a faulty spec displaces nothing")

	choose(map[string]string{"name": "typo"})
	s.matchNodes(t, "selector", 0)
	require.NotContains(t, s.currentPod(t, old[0]).Labels, v1alpha1.PoolLabel)
	time.Sleep(5 * interval)
	require.Empty(t, s.deleted(t, old))
	require.Equal(t, wire.Serving, summary(t, old[0]).State, "with no node to go to, the old daemons work on")

	choose(nil)
	require.Equal(t, old[0].pod.Labels, s.currentPod(t, old[0]).Labels, "undoing the change puts the pod back")

	choose(map[string]string{"name": nodes[2]})
	s.matchNodes(t, "selector", 1)
	introduce(append(old, s.runDaemon(t, s.createDaemonPod(t, "selector", nodes[2]))))
	for _, d := range old {
		eventually(t, func(c *assert.CollectT) { require.NotNil(c, s.currentPod(t, d).DeletionTimestamp) })
		s.finish(t, d)
	}
	s.awaitSegments(t, "selector", 1, 4)
}

// terminateOnceAdvised stands in for a kubelet whose preStop pause was long enough.
func terminateOnceAdvised(t *testing.T, d daemon) {
	version := wire.Advice{d.Name: {EvacuateOnExit: true}}.Version()
	eventually(t, func(c *assert.CollectT) { require.Equal(c, version, summary(t, d).AdviceVersion) })
	d.terminate()
}

func (s *suite) testRelabelledNode(t *testing.T) {
	nodes := s.createNodes(t, "relabel-", 2)
	daemons := s.startClusterOn(t, "relabel", `{copies: 1, pools: [{name: default, affinity: {nodeAffinity: {
  requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: name, operator: Exists}]}]}}}}]}`, nodes)
	startApp(t, daemons, wire.AppInfo{}, 0, 1, 2, 3)
	require.Positive(t, daemons[0].pod.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds)

	edit(t, s, &corev1.Node{}, nodes[0], func(node *corev1.Node) { delete(node.Labels, "name") })
	require.NoError(t, s.Delete(t.Context(), daemons[0].pod))
	terminateOnceAdvised(t, daemons[0])
	require.Equal(t, 4, summary(t, daemons[1]).Segments)
}

func (s *suite) testOverlappingPools(t *testing.T) {
	nodes := s.createNodes(t, "overlap-", 2)
	daemons := s.startClusterOn(t, "overlap",
		`{copies: 1, pools: [{name: default}, {name: nvme, nodeSelector: {name: overlap-1}, volumes: [{hostPath: {path: /mnt}}]}]}`, nodes)
	startApp(t, daemons, wire.AppInfo{}, 0, 1, 2, 3)
	awaitWidth := func(width string) {
		eventually(t, func(c *assert.CollectT) {
			require.Equal(c, width, s.daemonSet(t, "overlap", "nvme").Spec.UpdateStrategy.RollingUpdate.MaxUnavailable.String())
		})
	}

	s.createPoolPod(t, "overlap", "nvme", nodes[0])
	awaitWidth("2")
	require.NoError(t, s.Delete(t.Context(), daemons[0].pod))
	awaitWidth("1")
	terminateOnceAdvised(t, daemons[0])
	require.Equal(t, 4, summary(t, daemons[1]).Segments, "the other pool's daemon will not find this one's data")
}

func (s *suite) testDeadPodAndDeletion(t *testing.T) {
	nodes := s.createNodes(t, "dead-", 2)
	daemons := s.startClusterOn(t, "dead", `{}`, nodes)
	app := startApp(t, daemons, wire.AppInfo{}, 0)
	eventually(t, func(c *assert.CollectT) { require.Equal(c, nodes, s.guarded(t, nodes)) })
	s.editPool(t, "dead", func(pool *v1alpha1.Pool) { pool.Name = "renamed" })
	daemons[1].stop()
	require.NoError(t, s.Delete(t.Context(), daemons[1].pod))
	s.deleteCluster(t, "dead")
	endApp(t, daemons[:1], app)

	s.awaitGone(t, "dead")
	require.Len(t, s.deleted(t, daemons), 2, "a retiring pod has no DaemonSet to go with")
	require.Empty(t, s.currentPod(t, daemons[1]).Finalizers)
	require.Empty(t, s.annotations(t, nodes[1]))
}
