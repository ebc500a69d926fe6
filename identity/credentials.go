package identity

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// The files of a credentials directory. Only the policy is optional.
const (
	CertFile        = "tls.crt"
	KeyFile         = "tls.key"
	AuthoritiesFile = "ca.crt"
	TokenKeyFile    = "token.key"
	PolicyFile      = "policy.json"
)

const (
	// The difference between these two is how far the clocks of two daemons may differ.
	peerPassLifetime = time.Hour
	peerPassReuse    = 5 * time.Minute
)

// Files is a credentials directory by file name, like the data of a Secret.
type Files map[string][]byte

// Generate makes all that a cluster needs. The CA's key is thrown away.
func Generate(hosts []string, validFor time.Duration) (Files, error) {
	authority, err := NewAuthority(time.Now(), validFor)
	if err != nil {
		return nil, err
	}
	server, err := authority.Issue(hosts, time.Now(), validFor)
	return Files{CertFile: server.Cert, KeyFile: server.Key, AuthoritiesFile: authority.Cert, TokenKeyFile: NewTokenKey()}, err
}

// Write stores the files for their owner alone.
func (f Files) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, text := range f {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Options says how a cluster uses TLS.
type Options struct {
	// ServerName is in every daemon's certificate. If it is empty, each is checked against the host in its URL.
	ServerName string
	NoTLS      bool
}

// Credentials is one consistent state of a directory.
type Credentials struct {
	Options
	Keys   Keys
	Policy Policy
	// These two are nil without TLS.
	Certificate *tls.Certificate
	Authorities *wire.Authorities

	mu       sync.Mutex
	peerPass string
	mintedAt time.Time
}

// ParseForCalls reads only what it takes to call daemons: token.key and, with TLS, ca.crt.
func ParseForCalls(files Files, options Options) (c *Credentials, err error) {
	c = &Credentials{Options: options}
	if c.Keys, err = ParseKeys(files[TokenKeyFile]); err != nil {
		return nil, fmt.Errorf("%s: %w", TokenKeyFile, err)
	}
	if !options.NoTLS {
		if c.Authorities, err = wire.ParseAuthorities(files[AuthoritiesFile]); err != nil {
			return nil, fmt.Errorf("%s: %w", AuthoritiesFile, err)
		}
	}
	return c, nil
}

// Parse reads all that a daemon needs, and checks that its peers would accept its certificate.
func Parse(files Files, options Options) (*Credentials, error) {
	c, err := ParseForCalls(files, options)
	if err != nil {
		return nil, err
	}
	if text, present := files[PolicyFile]; present {
		if c.Policy, err = parsePolicy(text); err != nil {
			return nil, fmt.Errorf("%s: %w", PolicyFile, err)
		}
	}
	if options.NoTLS {
		return c, nil
	}
	pair, err := tls.X509KeyPair([]byte(wire.TrimText(files[CertFile])), []byte(wire.TrimText(files[KeyFile])))
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", CertFile, KeyFile, err)
	}
	check := x509.VerifyOptions{Roots: c.Authorities.Pool, Intermediates: x509.NewCertPool(), DNSName: options.ServerName}
	check.Intermediates.AppendCertsFromPEM(files[CertFile])
	if _, err := pair.Leaf.Verify(check); err != nil {
		return nil, fmt.Errorf("%s, checked against %s: %w", CertFile, AuthoritiesFile, err)
	}
	c.Certificate = &pair
	return c, nil
}

// PeerClient makes the client of a daemon or the operator. It asks for the credentials at each call.
func PeerClient(current func() *Credentials) *wire.Client {
	return wire.NewClientWith(func() wire.Access { return current().PeerAccess() })
}

// PeerAccess keeps one pass for a while, so that the other side need not check it at every call.
func (c *Credentials) PeerAccess() wire.Access {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The wall clock, because that is what a pass expires by.
	if now := time.Now().Round(0); now.Sub(c.mintedAt) > peerPassReuse {
		c.peerPass, c.mintedAt = c.Keys.PeerPass(peerPassLifetime), now
	}
	return wire.Access{Authorities: c.Authorities, ServerName: c.ServerName, Pass: c.peerPass}
}
