//go:build e2e

package e2e

import (
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/test/s3test"
)

// secretOf gives the credentials that a cluster's daemons mount.
func secretOf(t *testing.T, cluster string) map[string][]byte {
	for _, secret := range get[corev1.SecretList](t, "secrets", "-n", releaseNamespace, "-l", v1alpha1.MemberOfLabel+"="+cluster).Items {
		if secret.Data[identity.TokenKeyFile] != nil {
			return secret.Data
		}
	}
	t.Fatalf("%s has no Secret with %s", cluster, identity.TokenKeyFile)
	return nil
}

// rotate returns when every daemon of the default cluster, with no restart, serves a certificate from a new CA.
// The caller that sees them knows only the old CA.
func rotate(t *testing.T) {
	c := startCaller(t)
	var calls []call
	for _, node := range c.nodes(c.login(tokenOf(t, callerNamespace, c.pod)).Pass) {
		calls = append(calls, call{Node: node, Method: http.MethodGet, Path: "/readyz"})
	}
	served := func() (certificates []*x509.Certificate) {
		for _, got := range c.send(calls...) {
			certificate, err := x509.ParseCertificate(got.Certificate)
			require.NoError(t, err)
			certificates = append(certificates, certificate)
		}
		return certificates
	}
	daemons := func() string {
		return kubectl(t, "get", "pods", "-n", releaseNamespace, "-l", v1alpha1.MemberOfLabel+"=default",
			"-o", "jsonpath={.items[*].status.containerStatuses[*].containerID}")
	}
	old, before := served()[0], daemons()

	kubectl(t, "annotate", "--overwrite", "shufflecluster", "default", fmt.Sprint(v1alpha1.RotateAnnotation, "=", time.Now().Unix()))
	eventually(t, "every daemon serves a certificate from a new CA", func() error {
		for i, now := range served() {
			if string(now.AuthorityKeyId) == string(old.AuthorityKeyId) {
				return fmt.Errorf("that of %s is from %s", calls[i].Node, now.Issuer)
			}
		}
		return nil
	})
	require.Equal(t, before, daemons(), "the rotation restarted a daemon")
}

// Tokens and passes are both JWTs.
var credentialPattern = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+|PRIVATE KEY`)

// requireNoCredentials searches all that a running job and its cluster show to people.
func requireNoCredentials(t *testing.T, j *job, cluster string) {
	require.Regexp(t, credentialPattern, tokenOf(t, j.namespace, driverPod), "the search would miss a token")
	secret := secretOf(t, cluster)
	secrets := append(strings.Fields(string(secret[identity.TokenKeyFile])),
		strings.Split(string(secret[identity.KeyFile]), "\n")[1], s3test.FirstKeys.Secret, wrongSecretKey)

	texts := map[string]string{
		"status and events": kubectl(t, "get", "shuffleclusters,events", "-A", "-o", "yaml"),
		"Spark's UI": j.kubectl("exec", driverPod, "--", "sh", "-c",
			`wget -qO- "http://127.0.0.1:4040/api/v1/applications/$SPARK_APPLICATION_ID/environment"`),
	}
	require.Contains(t, texts["Spark's UI"], "spark.shuffleboard.endpoint")
	if log := j.kubectl("exec", driverPod, "--", "sh", "-c", `find /tmp -name 'events_*' -exec cat {} +`); log != "" {
		require.Contains(t, log, "spark.shuffleboard.endpoint")
		texts["Spark's event log"] = log
	}
	for _, namespace := range []string{releaseNamespace, j.namespace} {
		texts["objects in "+namespace] = kubectl(t, "get", "pods,configmaps,daemonsets", "-n", namespace, "-o", "yaml")
		for _, pod := range get[corev1.PodList](t, "pods", "-n", namespace, "--field-selector=status.phase=Running").Items {
			if pod.DeletionTimestamp == nil {
				texts["the log of "+pod.Name] = kubectl(t, "logs", "-n", namespace, pod.Name, "--all-containers")
			}
		}
	}
	for place, text := range texts {
		assert.False(t, credentialPattern.MatchString(text), "a token or a private key is in %s", place)
		for i, secret := range secrets {
			assert.False(t, strings.Contains(text, secret), "secret %d is in %s", i, place)
		}
	}
	t.Logf("no credential is in %v", slices.Sorted(maps.Keys(texts)))
}
