//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// patience bounds every wait. Only a failure uses it up.
const patience = 4 * time.Minute

var timeoutFlag = "--timeout=" + patience.String()

// try runs a command and returns its standard output. An error carries its standard error.
func try(stdin string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience+time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(command, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

func pipe(t *testing.T, stdin string, command ...string) string {
	t.Helper()
	stdout, err := try(stdin, command...)
	require.NoError(t, err)
	return stdout
}

func tryKubectl(args ...string) (string, error) {
	return try("", append([]string{"kubectl"}, args...)...)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return pipe(t, "", append([]string{"kubectl"}, args...)...)
}

func apply(t *testing.T, manifest string, args ...string) {
	t.Helper()
	pipe(t, manifest, append([]string{"kubectl", "apply", "-f", "-"}, args...)...)
}

// get decodes the answer of kubectl get.
func get[T any](t *testing.T, args ...string) T {
	t.Helper()
	var object T
	require.NoError(t, json.Unmarshal([]byte(kubectl(t, append([]string{"get", "-o", "json"}, args...)...)), &object))
	return object
}

func pods(t *testing.T, namespace, selector string) []corev1.Pod {
	t.Helper()
	return get[corev1.PodList](t, "pods", "-n", namespace, "-l", selector).Items
}

// eventually polls until check returns nil, and otherwise fails with its last error.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for err := check(); err != nil; err = check() {
		if time.Since(start) > patience {
			t.Fatalf("waited %v until %s: %v", patience, what, err)
		}
		time.Sleep(500 * time.Millisecond)
	}
	t.Logf("%s (%.0fs)", what, time.Since(start).Seconds())
}

// expect turns a condition into the answer of a check.
func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// awaitEvent returns the messages of an object's events with that reason.
func awaitEvent(t *testing.T, namespace, object, reason string) (messages string) {
	t.Helper()
	eventually(t, object+" has the event "+reason, func() error {
		messages = kubectl(t, "get", "events", "-n", namespace, "-o", "jsonpath={.items[*].message}",
			"--field-selector", "involvedObject.name="+object+",reason="+reason)
		return expect(messages != "", "there is none")
	})
	t.Log(messages)
	return messages
}
