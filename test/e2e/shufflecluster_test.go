//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/wire"
)

// testPool holds the fields of every pool here. The default reserve would refuse a nearly full CI disk.
const testPool = `"name": "default", "minFree": "100Mi"`

// createCluster makes a ShuffleCluster on the given nodes, and returns when all of them serve.
func createCluster(t *testing.T, name string, copies int, nodes ...string) {
	applyCluster(t, name, fmt.Sprint(`"copies": `, copies), nodes...)
	awaitServing(t, name, len(nodes))
}

// applyCluster makes a ShuffleCluster with some fields of the spec, given as JSON. It goes when the test ends.
func applyCluster(t *testing.T, name, fields string, nodes ...string) {
	apply(t, fmt.Sprintf(`{"apiVersion": %q, "kind": "ShuffleCluster", "metadata": {"name": %q},
		"spec": {%s, "pools": [{%s, "nodeSelector": {%q: "yes"}}]}}`,
		v1alpha1.GroupVersion, name, fields, testPool, labelNodes(t, name, nodes...)))
	t.Cleanup(func() { removeClusters(t, name) })
}

// removeClusters cleans up after a test, which may have failed under a live app.
func removeClusters(t *testing.T, selection string) {
	_, _ = tryKubectl("annotate", "shufflecluster", selection, v1alpha1.ForceDeleteAnnotation+"=true") // It may be gone.
	_, err := tryKubectl("delete", "shufflecluster", selection, "--ignore-not-found", timeoutFlag)
	assert.NoError(t, err)
}

func status(t *testing.T, cluster string) v1alpha1.ShuffleClusterStatus {
	t.Helper()
	return get[v1alpha1.ShuffleCluster](t, "shufflecluster", cluster).Status
}

func awaitStatus(t *testing.T, cluster, what string, done func(v1alpha1.ShuffleClusterStatus) bool) (s v1alpha1.ShuffleClusterStatus) {
	t.Helper()
	eventually(t, cluster+" shows "+what, func() error {
		s = status(t, cluster)
		return expect(done(s), "its status is %+v", s)
	})
	return s
}

func awaitServing(t *testing.T, cluster string, nodes int) {
	t.Helper()
	awaitStatus(t, cluster, fmt.Sprint(nodes, " serving nodes"), func(s v1alpha1.ShuffleClusterStatus) bool {
		return int(s.ServingNodes) == nodes && meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ReadyCondition) &&
			meta.IsStatusConditionFalse(s.Conditions, v1alpha1.DegradedCondition)
	})
}

func awaitNodeState(t *testing.T, cluster, node string, state wire.NodeState) {
	t.Helper()
	awaitStatus(t, cluster, fmt.Sprint(node, " as ", state), func(s v1alpha1.ShuffleClusterStatus) bool {
		return slices.ContainsFunc(s.Nodes, func(n v1alpha1.NodeStatus) bool { return n.Name == node && n.State == string(state) })
	})
}

// changePool sets a field of a cluster's one pool, and returns when every daemon has been replaced.
func changePool(t *testing.T, cluster, field, value string) {
	t.Helper()
	t.Logf("setting %s to %s", field, value)
	old := pods(t, releaseNamespace, v1alpha1.MemberOfLabel+"="+cluster)
	kubectl(t, "patch", "shufflecluster", cluster, "--type=json",
		"-p", fmt.Sprintf(`[{"op": "add", "path": "/spec/pools/0/%s", "value": %s}]`, field, value))
	eventually(t, "the old daemons are gone", func() error {
		for _, pod := range pods(t, releaseNamespace, v1alpha1.MemberOfLabel+"="+cluster) {
			if slices.ContainsFunc(old, func(o corev1.Pod) bool { return o.UID == pod.UID }) {
				return fmt.Errorf("%s is still on %s", pod.Name, pod.Spec.NodeName)
			}
		}
		return nil
	})
}

// wipeDaemons empties every disk of a cluster and kills its daemons, and returns when new ones serve.
func wipeDaemons(t *testing.T, cluster string) {
	t.Helper()
	nodes := workers(t)
	for _, node := range nodes {
		_, err := onDisk(t, node, cluster, `rm -rf ./*`)
		require.NoError(t, err)
	}
	daemons := []string{"pods", "-n", releaseNamespace, "-l", v1alpha1.MemberOfLabel + "=" + cluster, timeoutFlag}
	kubectl(t, append([]string{"delete", "--now"}, daemons...)...)
	eventually(t, "there are new daemons", func() error {
		return expect(len(pods(t, releaseNamespace, v1alpha1.MemberOfLabel+"="+cluster)) == len(nodes), "some are missing")
	})
	kubectl(t, append([]string{"wait", "--for=condition=Ready"}, daemons...)...)
	require.Empty(t, mapsOnDisk(t, cluster, nodes...))
}

// awaitIdle waits until neither status nor any disk has a trace of an app.
func awaitIdle(t *testing.T, cluster string) {
	t.Helper()
	awaitEmptyDisks(t, cluster, workers(t)...)
	awaitStatus(t, cluster, "no app", func(s v1alpha1.ShuffleClusterStatus) bool { return s.Apps == 0 && len(s.Shuffles) == 0 })
}

// awaitCopies waits until status shows that many copies of segments, and returns where it says they are.
func awaitCopies(t *testing.T, cluster string, copies int) (held []heldMap) {
	t.Helper()
	awaitStatus(t, cluster, fmt.Sprint(copies, " copies of segments"), func(s v1alpha1.ShuffleClusterStatus) bool {
		held = nil
		for _, shuffle := range s.Shuffles {
			for _, location := range shuffle.Locations {
				for _, index := range expandRanges(t, location.Maps) {
					held = append(held, heldMap{Node: location.Node, Shuffle: int(shuffle.Shuffle), Index: index})
				}
			}
		}
		return len(held) == copies
	})
	return held
}

// expandRanges turns "0-2,5" into 0, 1, 2 and 5.
func expandRanges(t *testing.T, ranges string) (numbers []int) {
	for part := range strings.SplitSeq(ranges, ",") {
		ends := strings.Split(part, "-")
		first, err := strconv.Atoi(ends[0])
		require.NoError(t, err)
		last, err := strconv.Atoi(ends[len(ends)-1])
		require.NoError(t, err)
		for n := first; n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// awaitGone waits until a deleted ShuffleCluster has gone, and with it everything that the operator made for it.
func awaitGone(t *testing.T, cluster string, alsoKinds ...string) {
	t.Helper()
	kinds := strings.Join(append(alsoKinds, "daemonsets,services,serviceaccounts,roles,rolebindings"), ",")
	eventually(t, cluster+" is gone", func() error {
		left := kubectl(t, "get", "shufflecluster", cluster, "--ignore-not-found", "-o", "name") +
			kubectl(t, "get", kinds, "-n", releaseNamespace, "-l", v1alpha1.MemberOfLabel+"="+cluster, "-o", "name")
		return expect(left == "", "these are left:\n%s", left)
	})
}
