package nodetest

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/wire"
)

// ServerName is in the nodes' certificate, beside 127.0.0.1.
const ServerName = "nodes.shuffleboard.test"

// Insecure configures nodes without TLS and without authentication.
func Insecure(config *shufflenode.Config) { config.Credentials, config.Insecure = nil, true }

func (c *Cluster) makeCredentials() *identity.Directory {
	files, err := identity.Generate([]string{ServerName, "127.0.0.1"}, 24*time.Hour)
	require.NoError(c.t, err)
	require.NoError(c.t, files.Write(c.CredentialsDir))
	directory, err := identity.OpenDirectory(c.CredentialsDir, identity.Options{ServerName: ServerName})
	require.NoError(c.t, err)
	return directory
}

// Credentials is what the nodes use now.
func (c *Cluster) Credentials() *identity.Credentials {
	return c.Nodes[0].Config.Credentials.Current()
}

// ChangeCredentials replaces some files, and waits until the nodes in this process use them.
func (c *Cluster) ChangeCredentials(files identity.Files) {
	before := c.Credentials()
	require.NoError(c.t, files.Write(c.CredentialsDir))
	require.Eventually(c.t, func() bool { return c.Credentials() != before }, 30*time.Second, 10*time.Millisecond)
}

// Tenant gives a namespace what it needs to connect, with every node as an endpoint.
func (c *Cluster) Tenant(namespace string) (tenant wire.Tenant) {
	for _, node := range c.Nodes {
		tenant.Endpoints = append(tenant.Endpoints, node.URL)
	}
	if c.Nodes[0].Config.Insecure {
		return tenant
	}
	credentials := c.Credentials()
	if !credentials.NoTLS {
		tenant.CA = []byte(credentials.Authorities.PEM)
	}
	tenant.TokenFile = filepath.Join(c.t.TempDir(), "token")
	require.NoError(c.t, os.WriteFile(tenant.TokenFile, []byte(credentials.Keys.Token(namespace, time.Hour)+"\n"), 0o600))
	return tenant
}

// Connect logs a namespace in, until the test ends.
func (c *Cluster) Connect(namespace string) *wire.Client {
	client, err := wire.Connect(c.t.Context(), c.Tenant(namespace))
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// Dial opens a connection for hand-written HTTP, until the test ends.
func (n *Node) Dial() net.Conn {
	conn, err := n.TryDial()
	require.NoError(n.cluster.t, err)
	n.cluster.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// TryDial is Dial for callers that close the connection themselves.
func (n *Node) TryDial() (net.Conn, error) {
	scheme, address, _ := strings.Cut(n.URL, "://")
	if scheme == "http" {
		return net.Dial("tcp", address)
	}
	return tls.Dial("tcp", address, &tls.Config{RootCAs: n.cluster.Credentials().Authorities.Pool})
}
