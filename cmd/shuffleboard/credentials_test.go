package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/identity"
)

func outputOf(t *testing.T, command *cobra.Command, args ...string) (string, error) {
	var output strings.Builder
	command.SetArgs(args)
	command.SetOut(&output)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return strings.TrimSpace(output.String()), err
}

func TestCredentialsAndTokensWithoutKubernetes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "credentials")
	_, err := outputOf(t, credentialsCommand(), dir+"/", "--host", " N1.Example.com., [::1]", "--host", "10.0.0.2")
	require.NoError(t, err)
	directory, err := identity.OpenDirectory(dir, identity.Options{ServerName: "n1.example.com"})
	require.NoError(t, err)
	assert.Len(t, directory.Current().Certificate.Leaf.IPAddresses, 2)
	key, err := os.Stat(filepath.Join(dir, identity.TokenKeyFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), key.Mode())

	node := []string{"--name", "n1", "--data-dir", t.TempDir(), "--credentials", dir}
	for _, c := range []struct {
		command *cobra.Command
		args    []string
		cause   string
	}{
		{credentialsCommand(), []string{dir, "--host", "n1"}, "name another directory"},
		{credentialsCommand(), []string{t.TempDir(), "--host", "n1:7337"}, "no scheme or port"},
		{credentialsCommand(), []string{t.TempDir(), "--host", ""}, "needs a host"},
		{tokenCommand(), []string{"--credentials", dir, "--namespace", "ETL"}, "not a DNS label"},
		{tokenCommand(), []string{"--credentials", dir + "x", "--namespace", "etl"}, "token.key"},
		{nodeCommand(), append(node[:6:6], "--insecure"), "insecure"},
		{nodeCommand(), append(node[:6:6], "--no-tls"), "only for Kubernetes"},
		{nodeCommand(), append(node[:6:6], "--tls-server-name", "other"), "not other"},
		{nodeCommand(), append(node[:6:6], "--peers", "n1=http://127.0.0.1:1"), "with https"},
	} {
		_, err := outputOf(t, c.command, c.args...)
		assert.ErrorContains(t, err, c.cause)
	}

	token, err := outputOf(t, tokenCommand(), "--credentials", dir, "--namespace", "etl\r\n")
	require.NoError(t, err)
	namespace, err := directory.Current().Keys.CheckToken(token)
	require.NoError(t, err)
	assert.Equal(t, "etl", namespace)
}
