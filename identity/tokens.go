package identity

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// PassLifetime is how long a job runs on after its last login.
	PassLifetime = 12 * time.Hour
	// MaxTokenLength leaves room for a ServiceAccount token with the longest names and a large key.
	MaxTokenLength = 6 << 10

	minKeyLength = 32
	maxKeys      = 8
)

// A token's audience says what it is, so that one kind never passes for another.
const (
	forLogin   = "shuffleboard.dev:login"
	forTenants = "shuffleboard.dev:tenant"
	forPeers   = "shuffleboard.dev:peer"
)

// ErrForeign marks a token that no holder of a token key can have made, such as a ServiceAccount's.
var ErrForeign = errors.New("it is not one of this cluster's")

// Caller is the holder of a pass.
type Caller struct {
	// Peer is for daemons and the operator, which may make every call.
	Peer      bool
	Namespace string
	Expires   time.Time
}

// Keys are the lines of token.key. The first signs, and all verify.
type Keys struct{ secrets [][]byte }

// NewTokenKey makes one line of token.key.
func NewTokenKey() []byte { return []byte(rand.Text() + rand.Text() + "\n") }

// ParseKeys reads token.key.
func ParseKeys(text []byte) (Keys, error) {
	var keys Keys
	for i, line := range strings.Split(wire.TrimText(text), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		// A comment or a PEM header would be a key that anyone can guess.
		if len(line) < minKeyLength || strings.ContainsAny(line, " \t") || line[0] == '#' {
			return Keys{}, fmt.Errorf("line %d is not a key: %d or more random characters, with no spaces", i+1, minKeyLength)
		}
		keys.secrets = append(keys.secrets, []byte(line))
	}
	if len(keys.secrets) == 0 || len(keys.secrets) > maxKeys {
		return Keys{}, fmt.Errorf("it has %d keys, and must have 1 to %d", len(keys.secrets), maxKeys)
	}
	return keys, nil
}

// Token makes what a tenant logs in with where there are no ServiceAccounts.
func (k Keys) Token(namespace string, validFor time.Duration) string {
	return k.sign(forLogin, namespace, validFor)
}

// Pass makes what a tenant gets for a login.
func (k Keys) Pass(namespace string, validFor time.Duration) string {
	return k.sign(forTenants, namespace, validFor)
}

// PeerPass makes a pass for every call.
func (k Keys) PeerPass(validFor time.Duration) string { return k.sign(forPeers, "", validFor) }

// CheckToken gives the namespace of what Token made. Its errors never quote the token.
func (k Keys) CheckToken(token string) (namespace string, err error) {
	caller, err := k.check(token, "it is a pass, which cannot buy another", forLogin)
	return caller.Namespace, err
}

// CheckPass gives the holder of what Pass or PeerPass made. Its errors never quote the pass.
func (k Keys) CheckPass(pass string) (Caller, error) {
	return k.check(pass, "it is a token, which only POST /v1/login takes", forTenants, forPeers)
}

func (k Keys) sign(audience, subject string, validFor time.Duration) string {
	// Neither step can fail with a key that ParseKeys accepted.
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: k.secrets[0]}, nil)
	claims := jwt.Claims{Audience: jwt.Audience{audience}, Subject: subject, Expiry: jwt.NewNumericDate(time.Now().Add(validFor))}
	text, _ := jwt.Signed(signer).Claims(claims).Serialize()
	return text
}

func (k Keys) check(text, otherKind string, audiences ...string) (Caller, error) {
	if len(text) > MaxTokenLength {
		return Caller{}, fmt.Errorf("it is longer than %d bytes", MaxTokenLength)
	}
	token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.HS256})
	if err != nil {
		return Caller{}, ErrForeign
	}
	var claims jwt.Claims
	if !slices.ContainsFunc(k.secrets, func(secret []byte) bool { return token.Claims(secret, &claims) == nil }) {
		return Caller{}, errors.New("no key of this cluster signed it")
	}
	caller := Caller{Peer: claims.Audience.Contains(forPeers), Namespace: claims.Subject, Expires: claims.Expiry.Time()}
	switch {
	case !slices.ContainsFunc(audiences, claims.Audience.Contains):
		return Caller{}, errors.New(otherKind)
	case !time.Now().Before(caller.Expires):
		return Caller{}, fmt.Errorf("it expired at %s", caller.Expires.UTC().Format(time.RFC3339))
	case !caller.Peer && wire.ValidateNamespace(caller.Namespace) != nil:
		return Caller{}, errors.New("it names no namespace")
	}
	return caller, nil
}
