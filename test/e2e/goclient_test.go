//go:build e2e

package e2e

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/test/reference"
)

// goClientJobs runs the Go examples as Jobs that have nothing but the pod label, under the strictest pod security.
func goClientJobs(t *testing.T) {
	const namespace, records = namespacePrefix + "go-client", 200_000
	kubectl(t, "create", "namespace", namespace)
	undo(t, "delete", "namespace", namespace, "--wait=false")
	kubectl(t, "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	run := func(program, argument string) (string, error) {
		return try("", "env", "NAMESPACE="+namespace, "CLUSTER=default", "TIMEOUT=120", "examples/run-as-jobs", env.examplesImage, program, argument)
	}

	var sorting sync.WaitGroup
	defer sorting.Wait()
	sorting.Go(func() {
		report, err := run("terasort", strconv.Itoa(records))
		if assert.NoError(t, err) {
			assert.NoError(t, reference.CheckTeraSort(report, records))
		}
	})
	counts, err := run("wordcount", "/input")
	require.NoError(t, err)
	assert.NoError(t, reference.CheckWordCount(counts, "examples"))
	sorting.Wait()
	awaitIdle(t, "default")
}
