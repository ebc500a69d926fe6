package bucket

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/test/s3test"
)

func TestAURLMeansTheSameHoweverItIsTyped(t *testing.T) {
	for _, text := range []string{
		"https://s3.example.com:9000/data/Team/a", "s3.example.com:9000/data/Team/a/", " HTTPS://S3.Example.com:9000//data//Team/a//\r\n",
	} {
		parsed, err := Config{URL: text, Style: " Path", Auth: "KEYS\n", Region: "EU-West-1 "}.parse()
		require.NoError(t, err, text)
		assert.Equal(t, []any{"s3.example.com:9000", true, "data", "Team/a/", "eu-west-1"}, []any{parsed.host, parsed.secure, parsed.name, parsed.prefix, parsed.region})
	}
}

func TestBadSettingsAreRefusedByCause(t *testing.T) {
	const good = "example.com/data"
	for cause, config := range map[string]Config{
		"names no bucket":          {URL: "example.com/"},
		"must not hold keys":       {URL: "https://id:hunter2@example.com/data"},
		"lacks the endpoint":       {URL: "s3://data/prefix"},
		"is not [http[s]://]":      {URL: "https://id:hunter2/x@example.com/data"},
		`must not hold "."`:        {URL: "example.com/data/a/../b"},
		`bucket "a"`:               {URL: "example.com/a"},
		"auto, path or virtual":    {URL: good, Style: "dns"},
		"is not s3 or kms":         {URL: good, Encryption: "aes"},
		"needs the encryption kms": {URL: good, KMSKey: "key"},
		"way to authenticate":      {URL: good, Auth: "iam"},
		"does not go with":         {URL: good, Auth: InstanceRole, KeysDir: "/keys"},
	} {
		_, err := Open(config)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// Neither may go on anonymously, or turn to the instance's role. Both fail before any request.
func TestMissingCredentialsHaveNoFallback(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Setenv(name, "")
	}
	for auth, cause := range map[string]string{Keys: "AWS_ACCESS_KEY_ID is missing", WorkloadIdentity: "no workload identity"} {
		objects, err := Open(Config{URL: "http://127.0.0.1:1/data", Auth: auth})
		require.NoError(t, err)
		_, err = objects.connect()
		require.ErrorContains(t, err, cause)
	}
}

func TestWorkloadIdentityGetsItsKeysFromThePodsAgent(t *testing.T) {
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "pod-token", r.Header.Get("Authorization"))
		_ = json.NewEncoder(w).Encode(map[string]any{
			"AccessKeyId": s3test.FirstKeys.ID, "SecretAccessKey": s3test.FirstKeys.Secret, "Expiration": time.Now().Add(time.Hour),
		})
	}))
	defer agent.Close()
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("pod-token"), 0o600))
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.URL)
	t.Setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token)
	objects, err := Open(Config{URL: s3test.Shared(t, s3test.MinIO).Bucket(t).URL(), Auth: WorkloadIdentity})
	require.NoError(t, err)
	defer objects.Close()
	require.NoError(t, objects.Put(t.Context(), "key", 5, func(to io.Writer) error {
		_, err := io.WriteString(to, "hello")
		return err
	}))
}

func FuzzURL(f *testing.F) {
	f.Add("http://127.0.0.1:9000/data/a%2Fb/")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := (Config{URL: text}).parse(); err == nil {
			assert.Regexp(t, `^(?s)([^/]+/)*$`, parsed.prefix)
			assert.NotContains(t, "/"+parsed.prefix, "/../")
		}
	})
}
