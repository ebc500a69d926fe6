package controllers_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

// daemon is a real node behind a pod, on a loopback address of its own.
type daemon struct {
	wire.Member
	dir  string
	stop func()
}

func (d daemon) files(t *testing.T) []os.DirEntry {
	entries, err := os.ReadDir(d.dir)
	require.NoError(t, err)
	return entries
}

func (s *suite) daemonSet(t *testing.T, cluster, pool string) *appsv1.DaemonSet {
	t.Helper()
	set := &appsv1.DaemonSet{}
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, s.Get(t.Context(), key("shuffleboard-"+cluster+"--"+pool), set))
	})
	return set
}

// matchNodes stands in for the DaemonSet controller.
func (s *suite) matchNodes(t *testing.T, cluster string, nodes int) *appsv1.DaemonSet {
	set := s.daemonSet(t, cluster, "default")
	set.Status = appsv1.DaemonSetStatus{ObservedGeneration: set.Generation, DesiredNumberScheduled: int32(nodes), UpdatedNumberScheduled: int32(nodes)}
	require.NoError(t, s.Status().Update(t.Context(), set))
	return set
}

// startCluster makes a cluster, stands in for the kubelets of its nodes, and waits until it is Ready.
func (s *suite) startCluster(t *testing.T, name string, nodes int) (daemons []daemon) {
	s.create(t, clusterManifest(name, `{}`))
	template := s.matchNodes(t, name, nodes).Spec.Template
	var members []wire.Member
	var opened []*shufflenode.Node
	for i := range nodes {
		ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), rand.N(250), 1+rand.N(250))
		listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(workloads.Port)))
		require.NoError(t, err)
		d := daemon{Member: wire.Member{Name: fmt.Sprint("n", i+1), URL: "http://" + listener.Addr().String(), State: wire.Serving}, dir: t.TempDir()}
		node, err := shufflenode.Open(shufflenode.Config{Name: d.Name, Copies: 2, Store: store.Config{Dirs: []string{d.dir}, Capacity: 1 << 26}})
		require.NoError(t, err)
		d.stop = inBackground(t, func(ctx context.Context) error { return node.Serve(ctx, listener) })
		daemons, members, opened = append(daemons, d), append(members, d.Member), append(opened, node)

		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-" + d.Name, Labels: template.Labels}, Spec: *template.Spec.DeepCopy()}
		pod.Spec.NodeName = d.Name
		require.NoError(t, s.Create(t.Context(), pod))
		s.runPod(t, pod, ip)
	}
	for _, node := range opened {
		node.SetMembers(members)
	}
	s.awaitStatus(t, name, func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		require.EqualValues(c, nodes, status.ServingNodes)
	})
	s.awaitCondition(t, name, v1alpha1.ReadyCondition, v1alpha1.NodesServingReason)
	return daemons
}

func (s *suite) runPod(t *testing.T, pod *corev1.Pod, ip string) {
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, ip
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: pod.Spec.Containers[0].Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now())}},
	}}
	require.NoError(t, s.Status().Update(t.Context(), pod))
}

func (s *suite) awaitStatus(t *testing.T, name string, check func(*assert.CollectT, v1alpha1.ShuffleClusterStatus)) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var cluster v1alpha1.ShuffleCluster
		require.NoError(c, s.Get(t.Context(), key(name), &cluster))
		check(c, cluster.Status)
	})
}

// startApp renews a new app on every daemon, and writes the output of some maps to the first.
func startApp(t *testing.T, daemons []daemon, info wire.AppInfo, maps ...int64) wire.AppID {
	caller, app := wire.NewClient(), wire.AppID{Namespace: "default", App: fmt.Sprintf("%032x", rand.Uint64())}
	defer caller.Close()
	for _, d := range daemons {
		_, err := caller.Renew(t.Context(), d.URL, app, info)
		require.NoError(t, err)
	}
	for _, index := range maps {
		output := nodetest.NewOutput(wire.ShuffleID{AppID: app, Shuffle: 2}, index, 100)
		_, err := caller.Upload(t.Context(), daemons[0].URL, output.Upload, bytes.NewReader(output.Stream()))
		require.NoError(t, err)
	}
	return app
}
