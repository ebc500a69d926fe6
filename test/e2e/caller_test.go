//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/wire"
)

// callerNamespace is the second tenant. It lasts as long as the release, so its tokens can grow old.
const callerNamespace = namespacePrefix + "caller"

// caller is a labelled pod through which a test calls the default cluster's daemons.
type caller struct {
	t   *testing.T
	pod string
}

// call goes to the cluster's Service unless it names a node's URL.
type call struct{ Node, Method, Path, Body, Token string }

type answer struct {
	Status int
	Body   string
	// Certificate is the one that the daemon served, as DER.
	Certificate []byte
}

func startCaller(t *testing.T) caller {
	c := caller{t: t, pod: "pod/caller"}
	kubectl(t, "run", "caller", "-n", callerNamespace, "--image", env.pysparkImage, "--labels", v1alpha1.ClusterLabel+"=default",
		"--overrides", `{"spec": {"terminationGracePeriodSeconds": 0}}`, "--command", "--", "sleep", "86400")
	undo(t, "delete", c.pod, "-n", callerNamespace, timeoutFlag)
	kubectl(t, "wait", "--for=condition=Ready", c.pod, "-n", callerNamespace, timeoutFlag)
	return c
}

func (c caller) send(calls ...call) (answers []answer) {
	c.t.Helper()
	input, err := json.Marshal(calls)
	require.NoError(c.t, err)
	output := pipe(c.t, string(input), "kubectl", "exec", "-i", "-n", callerNamespace, c.pod, "--", "python3", "-c", manifest(c.t, "caller.py"))
	require.NoError(c.t, json.Unmarshal([]byte(output), &answers))
	require.Len(c.t, answers, len(calls))
	return answers
}

func (c caller) require(asked call, message any) {
	c.t.Helper()
	got := c.send(asked)[0]
	require.Equal(c.t, http.StatusOK, got.Status, got.Body)
	require.NoError(c.t, json.Unmarshal([]byte(got.Body), message))
}

func loginCall(token string) call {
	return call{Method: http.MethodPost, Path: "/v1/login", Token: token}
}

func (c caller) login(token string) (login wire.Login) {
	c.t.Helper()
	c.require(loginCall(token), &login)
	return login
}

// nodes gives the URL of every daemon.
func (c caller) nodes(pass string) (urls []string) {
	var cluster wire.Membership
	c.require(call{Method: http.MethodGet, Path: "/v1/members", Token: pass}, &cluster)
	for _, member := range cluster.Members {
		urls = append(urls, member.URL)
	}
	require.Len(c.t, urls, len(workers(c.t)))
	return urls
}

// tokenOf reads the token that the webhook gave a pod.
func tokenOf(t *testing.T, namespace, pod string) string {
	return strings.TrimSpace(kubectl(t, "exec", "-n", namespace, pod, "--", "sh", "-c", `cat "$SHUFFLEBOARD_TOKEN_FILE"`))
}

// mintToken asks the API server for a token of the second tenant.
func mintToken(t *testing.T, args ...string) string {
	return strings.TrimSpace(kubectl(t, append([]string{"create", "token", "default", "-n", callerNamespace}, args...)...))
}
