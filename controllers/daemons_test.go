package controllers_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/kubelogin"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

// daemon is a real node behind a pod, on a loopback address of its own.
type daemon struct {
	wire.Member
	node *shufflenode.Node
	pod  *corev1.Pod
	dir  string
	// mount is the daemon's copy of its Secret, and caller is an administrator's client that follows it.
	mount   string
	caller  *wire.Client
	mounted *identity.Directory
	// stop ends the daemon at once, and terminate as SIGTERM does.
	stop, terminate func()
}

func (d daemon) files(t *testing.T) []os.DirEntry {
	entries, err := os.ReadDir(d.dir)
	require.NoError(t, err)
	return entries
}

// flag is the value that the pod gives a flag, or the flag's own name if it has none.
func (d daemon) flag(name string) string {
	for _, arg := range d.pod.Spec.Containers[0].Args {
		if arg == name || strings.HasPrefix(arg, name+"=") {
			return strings.TrimPrefix(arg, name+"=")
		}
	}
	return ""
}

func (s *suite) secret(t *testing.T, name string) *corev1.Secret {
	t.Helper()
	secret := &corev1.Secret{}
	eventually(t, func(c *assert.CollectT) { require.NoError(c, s.Get(t.Context(), key(name), secret)) })
	return secret
}

// remount stands in for a kubelet that syncs the pod's Secret.
func (s *suite) remount(t *testing.T, d daemon) {
	for _, volume := range d.pod.Spec.Volumes {
		if volume.Secret != nil {
			require.NoError(t, identity.Files(s.secret(t, volume.Secret.SecretName).Data).Write(d.mount))
		}
	}
}

// reload remounts a Secret that has changed, and waits until the daemon uses it.
func (s *suite) reload(t *testing.T, d daemon) {
	before := d.mounted.Current()
	eventually(t, func(c *assert.CollectT) {
		s.remount(t, d)
		require.NotSame(c, before, d.mounted.Current())
	})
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

// startCluster makes a default cluster on nodes that Kubernetes does not know, and waits until it is Ready.
func (s *suite) startCluster(t *testing.T, name string, nodes int) []daemon {
	return s.startClusterOn(t, name, `{}`, numbered("n", nodes))
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i+1))
	}
	return names
}

func (s *suite) startClusterOn(t *testing.T, name, spec string, nodes []string) (daemons []daemon) {
	s.create(t, clusterManifest(name, spec))
	s.matchNodes(t, name, len(nodes))
	for _, node := range nodes {
		daemons = append(daemons, s.runDaemon(t, s.createDaemonPod(t, name, node)))
	}
	introduce(daemons)
	s.awaitStatus(t, name, func(c *assert.CollectT, status v1alpha1.ShuffleClusterStatus) {
		require.EqualValues(c, len(nodes), status.ServingNodes)
	})
	s.awaitCondition(t, name, v1alpha1.ReadyCondition, v1alpha1.NodesServingReason)
	return daemons
}

func (s *suite) createDaemonPod(t *testing.T, cluster, node string) *corev1.Pod {
	return s.createPoolPod(t, cluster, "default", node)
}

func (s *suite) createPoolPod(t *testing.T, cluster, pool, node string) *corev1.Pod {
	template := s.daemonSet(t, cluster, pool).Spec.Template
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: cluster + "-", Labels: template.Labels}, Spec: template.Spec}
	pod.Spec.NodeName = node
	require.NoError(t, s.Create(t.Context(), pod))
	return pod
}

// runDaemon stands in for a kubelet.
func (s *suite) runDaemon(t *testing.T, pod *corev1.Pod) daemon {
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), rand.N(250), 1+rand.N(250))
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(workloads.Port)))
	require.NoError(t, err)
	d := daemon{pod: pod, dir: t.TempDir(), mount: t.TempDir()}
	s.remount(t, d)
	mounted, err := identity.OpenDirectory(d.mount, identity.Options{ServerName: d.flag("--tls-server-name"), NoTLS: d.flag("--no-tls") != ""})
	require.NoError(t, err)
	d.mounted, d.caller = mounted, identity.PeerClient(mounted.Current)
	t.Cleanup(d.caller.Close)
	config := shufflenode.Config{Name: pod.Spec.NodeName, Copies: 2, Credentials: mounted, Tier: d.tier(), Store: store.Config{Dirs: []string{d.dir}, Capacity: 1 << 26}}
	reviewer, err := kubelogin.New(s.configOf(pod.Spec.ServiceAccountName), d.flag("--token-audience"))
	require.NoError(t, err)
	config.Reviewer = reviewer.Review
	d.Member = wire.Member{Name: config.Name, URL: config.Scheme() + "://" + listener.Addr().String(), State: wire.Serving}
	if d.flag("--copies") == "1" {
		config.Copies = 1
	}
	d.node, err = shufflenode.Open(config)
	require.NoError(t, err)
	d.terminate = inBackground(t, func(ctx context.Context) error { return d.node.Serve(ctx, listener) })
	d.stop = func() { d.node.Abandon(); d.terminate() }
	t.Cleanup(d.stop)
	s.runPod(t, pod, ip)
	return d
}

// introduce stands in for EndpointSlices.
func introduce(daemons []daemon) {
	var members []wire.Member
	for _, d := range daemons {
		members = append(members, d.Member)
	}
	for _, d := range daemons {
		d.node.SetMembers(members)
	}
}

func (s *suite) runPod(t *testing.T, pod *corev1.Pod, ip string) {
	// A patch, since the operator may annotate the pod at any time.
	change := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, ip
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: pod.Spec.Containers[0].Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now())}},
	}}
	require.NoError(t, s.Status().Patch(t.Context(), pod, change))
}

func (s *suite) awaitStatus(t *testing.T, name string, check func(*assert.CollectT, v1alpha1.ShuffleClusterStatus)) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var cluster v1alpha1.ShuffleCluster
		require.NoError(c, s.Get(t.Context(), key(name), &cluster))
		check(c, cluster.Status)
	})
}

// startApp renews a new app on every daemon, and spreads the output of some maps over them.
func startApp(t *testing.T, daemons []daemon, info wire.AppInfo, maps ...int64) wire.AppID {
	caller, app := daemons[0].caller, wire.AppID{Namespace: "default", App: fmt.Sprintf("%032x", rand.Uint64())}
	for _, d := range daemons {
		_, err := caller.Renew(t.Context(), d.URL, app, info)
		require.NoError(t, err)
	}
	for i, index := range maps {
		output := nodetest.NewOutput(wire.ShuffleID{AppID: app, Shuffle: 2}, index, 100)
		_, err := caller.Upload(t.Context(), daemons[i%len(daemons)].URL, output.Upload, bytes.NewReader(output.Stream()))
		require.NoError(t, err)
	}
	return app
}
