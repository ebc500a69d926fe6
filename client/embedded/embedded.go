// Package embedded runs real daemons inside the calling process, for trying out and testing programs that use the client.
// They listen on loopback, with TLS, tokens and two copies.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/client"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	nodes    = 3
	host     = "127.0.0.1"
	validFor = 30 * 24 * time.Hour
)

// Cluster is three daemons with their data in a temporary directory.
type Cluster struct {
	// Config reaches them.
	Config client.Config
	// Env gives other processes the same, as the variables of a labelled pod.
	Env []string

	dir       string
	listeners []net.Listener
	stop      context.CancelFunc
	daemons   errgroup.Group
}

// Start runs the daemons until Close.
func Start() (*Cluster, error) {
	dir, err := os.MkdirTemp("", "shuffleboard-embedded-")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Cluster{dir: dir, stop: stop}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	credentials, err := c.makeCredentials()
	if err != nil {
		return err
	}
	var members []wire.Member
	var urls []string
	for i := range nodes {
		listener, err := net.Listen("tcp", host+":0")
		if err != nil {
			return err
		}
		c.listeners, urls = append(c.listeners, listener), append(urls, "https://"+listener.Addr().String())
		members = append(members, wire.Member{Name: fmt.Sprint("n", i+1), URL: urls[i], State: wire.Serving})
	}
	for i, member := range members {
		config := shufflenode.Config{Name: member.Name, Copies: 2, Credentials: credentials}
		config.Store.Dirs = []string{filepath.Join(c.dir, member.Name)}
		daemon, err := shufflenode.Open(config)
		if err != nil {
			return err
		}
		daemon.SetMembers(members)
		c.daemons.Go(func() error { return daemon.Serve(ctx, c.listeners[i]) })
	}
	c.Config.Endpoint = strings.Join(urls, ",")
	c.Env = []string{
		"SHUFFLEBOARD_ENDPOINT=" + c.Config.Endpoint, "SHUFFLEBOARD_TOKEN_FILE=" + c.Config.TokenFile,
		"SHUFFLEBOARD_CA=" + credentials.Current().Authorities.PEM,
	}
	return nil
}

func (c *Cluster) makeCredentials() (*identity.Directory, error) {
	files, err := identity.Generate([]string{host}, validFor)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(c.dir, "credentials")
	if err := files.Write(dir); err != nil {
		return nil, err
	}
	credentials, err := identity.OpenDirectory(dir, identity.Options{})
	if err != nil {
		return nil, err
	}
	c.Config.CAFile, c.Config.TokenFile = filepath.Join(dir, identity.AuthoritiesFile), filepath.Join(c.dir, "token")
	return credentials, os.WriteFile(c.Config.TokenFile, []byte(credentials.Current().Keys.Token("default", validFor)), 0o600)
}

// Close stops the daemons and deletes their data.
func (c *Cluster) Close() error {
	c.stop()
	err := c.daemons.Wait()
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
