package identity

import (
	"bytes"
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func generate(t testing.TB) Files {
	files, err := Generate([]string{"nodes.test"}, time.Hour)
	require.NoError(t, err)
	return files
}

func keysOf(t testing.TB, lines ...[]byte) Keys {
	keys, err := ParseKeys(slices.Concat(lines...))
	require.NoError(t, err)
	return keys
}

func TestOnlyAFreshPassOfAKnownKeyCounts(t *testing.T) {
	first, second := NewTokenKey(), NewTokenKey()
	keys := keysOf(t, first, second)
	caller, err := keys.CheckPass(keysOf(t, second).Pass("etl", time.Hour))
	require.NoError(t, err)
	assert.Equal(t, Caller{Namespace: "etl", Expires: caller.Expires}, caller)
	caller, err = keysOf(t, first).CheckPass(keys.PeerPass(time.Hour))
	require.NoError(t, err)
	assert.True(t, caller.Peer)

	tenant, peer := strings.Split(keys.Pass("etl", time.Hour), "."), strings.Split(keys.PeerPass(time.Hour), ".")
	for pass, cause := range map[string]string{
		keys.Pass("etl", -time.Second):                  "expired",
		keys.Pass("../etl", time.Hour):                  "no namespace",
		keys.Token("etl", time.Hour):                    "only POST /v1/login",
		keysOf(t, NewTokenKey()).Pass("etl", time.Hour): "no key of this cluster",
		tenant[0] + "." + peer[1] + "." + tenant[2]:     "no key of this cluster",
		strings.Repeat("a", MaxTokenLength+1):           "longer than",

		base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + peer[1] + ".": "not one of this cluster's",
	} {
		_, err := keys.CheckPass(pass)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), pass)
	}
}

func FuzzOnlyWhatWasSignedPasses(f *testing.F) {
	keys := keysOf(f, bytes.Repeat([]byte("k"), minKeyLength))
	f.Add(keys.Pass("etl", time.Hour))
	f.Add(keys.Token("etl", time.Hour))
	f.Add(keys.PeerPass(-time.Hour))
	f.Fuzz(func(t *testing.T, text string) {
		caller, passErr := keys.CheckPass(text)
		namespace, tokenErr := keys.CheckToken(text)
		require.False(t, caller.Peer || passErr == nil && tokenErr == nil)
		require.Equal(t, passErr == nil, caller.Namespace == "etl")
		require.Equal(t, tokenErr == nil, namespace == "etl")
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	files := generate(t)
	files[PolicyFile] = []byte("{\"namespaces\": [\"etl\"],\n\"quotas\": {\"default\": 5}}\n")
	clean, err := Parse(files, Options{ServerName: "nodes.test"})
	require.NoError(t, err)
	files[AuthoritiesFile] = slices.Concat(files[AuthoritiesFile], files[KeyFile])
	for name, text := range files {
		files[name] = []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", " \r\n") + "\r\n")
	}
	saved, err := Parse(files, Options{ServerName: "nodes.test"})
	require.NoError(t, err)
	assert.Equal(t, clean.Keys, saved.Keys)
	assert.Equal(t, clean.Policy, saved.Policy)
	assert.Equal(t, clean.Authorities.PEM, saved.Authorities.PEM, "a key in the bundle is not published")
}

func TestBadFilesAreRefusedByCause(t *testing.T) {
	good, other := generate(t), generate(t)
	for _, c := range []struct{ file, text, cause string }{
		{TokenKeyFile, "", "0 keys"},
		{TokenKeyFile, "short-secret", "line 1 is not a key"},
		{TokenKeyFile, "# the keys of the cluster, newest first\n" + string(NewTokenKey()), "line 1 is not a key"},
		{KeyFile, string(other[KeyFile]), "does not match"},
		{AuthoritiesFile, string(other[AuthoritiesFile]), "unknown authority"},
		{AuthoritiesFile, "text", "no certificate"},
		{PolicyFile, "", "is not like"},
		{PolicyFile, `{"namespace": ["etl"]}`, `unknown field "namespace"`},
		{PolicyFile, `{} {"namespaces": ["etl"]}`, "text follows"},
		{PolicyFile, `{"namespaces": []}`, "leave the list out"},
		{PolicyFile, `{"namespaces": ["ETL"]}`, "not a DNS label"},
		{PolicyFile, `{"quotas": {"namespaces": {"etl": -1}}}`, "negative"},
	} {
		files := maps.Clone(good)
		files[c.file] = []byte(c.text)
		_, err := Parse(files, Options{})
		require.ErrorContains(t, err, c.cause)
		assert.ErrorContains(t, err, c.file)
		assert.NotContains(t, err.Error(), "short-secret")
	}
	_, err := Parse(good, Options{ServerName: "other.test"})
	assert.ErrorContains(t, err, "not other.test")
}

func TestAHalfUpdatedDirectoryKeepsTheLastGoodState(t *testing.T) {
	dir, next := t.TempDir(), generate(t)
	require.NoError(t, generate(t).Write(dir))
	directory, err := OpenDirectory(dir, Options{})
	require.NoError(t, err)
	first, lines := directory.Current(), make(chan string, 10)
	go directory.Follow(t.Context(), funcr.New(func(_, line string) { lines <- line }, funcr.Options{}), func() {})

	require.NoError(t, Files{CertFile: next[CertFile]}.Write(dir))
	assert.Contains(t, <-lines, "does not match")
	require.NoError(t, os.Remove(filepath.Join(dir, KeyFile)))
	assert.Contains(t, <-lines, "no such file")
	assert.Same(t, first, directory.Current())

	require.NoError(t, next.Write(dir))
	assert.Contains(t, <-lines, "using new credentials")
	assert.Equal(t, string(next[AuthoritiesFile]), directory.Current().Authorities.PEM)
}
