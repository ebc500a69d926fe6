//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/segment"
)

const (
	namespacePrefix = "e2e-"
	diskNamespace   = namespacePrefix + "disks"
)

// workers names the nodes that take pods.
func workers(t *testing.T) []string {
	var names []string
	for _, node := range get[corev1.NodeList](t, "nodes").Items {
		if len(node.Spec.Taints) == 0 {
			names = append(names, node.Name)
		}
	}
	return names
}

// labelNodes returns a label, as a key whose value is "yes", that the nodes carry until the test ends.
func labelNodes(t *testing.T, name string, nodes ...string) string {
	key := "e2e.shuffleboard.dev/" + name
	for _, node := range nodes {
		kubectl(t, "label", "node", node, key+"=yes")
		undo(t, "label", "node", node, key+"-")
	}
	return key
}

// switchOff stops a node or the API server. It comes back when restore is called, or when the test ends.
func switchOff(t *testing.T, machine string, isBack func() error) (restore func()) {
	pipe(t, "", env.power, "stop", machine)
	restored := false
	restore = func() {
		if restored {
			return
		}
		restored = true
		pipe(t, "", env.power, "start", machine)
		eventually(t, machine+" is back", isBack)
	}
	t.Cleanup(restore)
	return restore
}

// cutPower stops a node without warning.
func cutPower(t *testing.T, node string) (restore func()) {
	return switchOff(t, node, func() error {
		_, err := filesOn(t, node, "")
		return errors.Join(err, expect(slices.Contains(workers(t), node), "it takes no pods"))
	})
}

func stopAPIServer(t *testing.T) (restore func()) {
	return switchOff(t, env.apiServer, func() error {
		_, err := tryKubectl("get", "--raw", "/readyz")
		return err
	})
}

func cordon(t *testing.T, node string) {
	kubectl(t, "cordon", node)
	t.Cleanup(func() { _, _ = tryKubectl("uncordon", node) }) // The test may have deleted the node.
}

// awaitGuards waits until exactly these nodes are kept from both autoscalers.
func awaitGuards(t *testing.T, nodes ...string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the guarded nodes are %v", nodes), func() error {
		for _, node := range get[corev1.NodeList](t, "nodes").Items {
			for _, guard := range []string{"karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"} {
				if (node.Annotations[guard] == "true") != slices.Contains(nodes, node.Name) {
					return fmt.Errorf("%s has the annotations %v", node.Name, node.Annotations)
				}
			}
		}
		return nil
	})
}

// manifest reads a file of testdata and fills in the names of the images.
func manifest(t *testing.T, name string) string {
	text, err := os.ReadFile("test/e2e/testdata/" + name)
	require.NoError(t, err)
	return strings.NewReplacer("$SPARK_IMAGE", env.sparkImage, "$PYSPARK_IMAGE", env.pysparkImage).Replace(string(text))
}

// watchDisks starts a pod on each node through which filesOn sees the node's disk.
func watchDisks(t *testing.T) {
	kubectl(t, "create", "namespace", diskNamespace)
	undo(t, "delete", "namespace", diskNamespace, "--wait=false")
	apply(t, manifest(t, "disks.yaml"), "-n", diskNamespace)
	kubectl(t, "rollout", "status", "daemonset/disks", "-n", diskNamespace, timeoutFlag)
}

// onDisk runs a shell command in a ShuffleCluster's data directory on a node, if there is one.
func onDisk(t *testing.T, node, cluster, command string) (string, error) {
	pod := kubectl(t, "get", "pods", "-n", diskNamespace, "--field-selector", "spec.nodeName="+node, "-o", "name")
	return tryKubectl("exec", "-n", diskNamespace, strings.TrimSpace(pod), "--", "sh", "-c",
		`[ ! -d "$1" ] || { cd "$1" && `+command+`; }`, "-", "/node/var/lib/shuffleboard/"+cluster)
}

// filesOn lists the files and directories that a ShuffleCluster has on a node, relative to its data directory.
func filesOn(t *testing.T, node, cluster string) ([]string, error) {
	output, err := onDisk(t, node, cluster, "find . -mindepth 1")
	return strings.Fields(strings.ReplaceAll(output, "./", "")), err
}

func awaitEmptyDisks(t *testing.T, cluster string, nodes ...string) {
	t.Helper()
	require.NotEmpty(t, nodes)
	eventually(t, fmt.Sprintf("%s has nothing on %v", cluster, nodes), func() error {
		for _, node := range nodes {
			if files, err := filesOn(t, node, cluster); err != nil || len(files) > 0 {
				return fmt.Errorf("%s holds %v (%w)", node, files, err)
			}
		}
		return nil
	})
}

// heldMap is one copy of one map task's output.
type heldMap struct {
	Node           string
	Shuffle, Index int
}

// mapsOnDisk lists a ShuffleCluster's segments, in files of their own or in packs.
func mapsOnDisk(t *testing.T, cluster string, nodes ...string) []heldMap {
	var held []heldMap
	for _, node := range nodes {
		files, err := filesOn(t, node, cluster)
		require.NoError(t, err)
		for _, file := range files {
			_, inApp, _ := strings.Cut(file, "/")
			found, attempt := heldMap{Node: node}, 0
			if _, err := fmt.Sscanf(inApp, "%d/%d-%d.seg", &found.Shuffle, &attempt, &found.Index); err == nil {
				held = append(held, found)
			} else if strings.HasSuffix(file, ".pack") {
				content, err := onDisk(t, node, cluster, "cat "+file)
				require.NoError(t, err)
				pack, err := segment.OpenPack(strings.NewReader(content), int64(len(content)))
				require.NoError(t, err)
				for _, member := range pack.Members {
					found.Index = int(member.MapIndex)
					held = append(held, found)
				}
			}
		}
	}
	return held
}
