//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// explain prints the state that a failed test left. Defer it, so that it runs before any cleanup.
func explain(t *testing.T) {
	if !t.Failed() {
		return
	}
	show := func(lines int, args ...string) {
		output, err := tryKubectl(args...)
		if err != nil {
			output = err.Error()
		}
		all := strings.Split(output, "\n")
		t.Logf("$ kubectl %s\n%s", strings.Join(args, " "), strings.Join(all[max(0, len(all)-lines):], "\n"))
	}
	show(100, "get", "nodes,pods", "-A", "-o", "wide")
	show(400, "get", "shuffleclusters", "-o", "yaml")
	show(60, "get", "events", "-A", "--sort-by", ".metadata.creationTimestamp")
	list, _ := tryKubectl("get", "pods", "-A", "--no-headers", "-o", "custom-columns=NS:.metadata.namespace,POD:.metadata.name")
	for line := range strings.Lines(list) {
		namespace, pod, _ := strings.Cut(line, " ")
		if namespace == releaseNamespace || strings.HasPrefix(namespace, namespacePrefix) && namespace != diskNamespace {
			show(80, "logs", "-n", namespace, strings.TrimSpace(pod), "--all-containers", "--request-timeout=5s")
		}
	}
}

// undo runs kubectl when the test ends.
func undo(t *testing.T, args ...string) {
	t.Cleanup(func() {
		_, err := tryKubectl(args...)
		assert.NoError(t, err)
	})
}
