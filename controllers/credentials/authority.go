package credentials

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/identity"
)

const (
	day = 24 * time.Hour
	// Each is renewed with a third of its life left.
	authorityLifetime   = 3 * 365 * day
	certificateLifetime = 90 * day
	// Java follows a chain through at most 5 CAs below the one that it trusts.
	maxLinks = 4
)

// authority is the operator's own CA.
type authority struct {
	Cert []byte `json:"cert"`
	// Links lead to Cert from the CAs before it, newest first: each is a CA's certificate as its predecessor signed it.
	// With them in the chain, whoever knows only an older CA accepts the certificate, so a rotation needs no notice.
	Links [][]byte `json:"links,omitempty"`
	// key is kept out of the ledger, which daemons can read.
	key []byte
}

func (a *authority) pair() identity.KeyPair { return identity.KeyPair{Cert: a.Cert, Key: a.key} }

// due says whether a certificate is unreadable, or has a third of its lifetime left.
func due(pair identity.KeyPair, lifetime time.Duration, now time.Time) bool {
	leaf, err := pair.Leaf()
	return err != nil || leaf.NotAfter.Sub(now) < lifetime/3
}

// successor makes a new CA. It is linked to old, unless old is nil or has lost its key.
func successor(old *authority, now time.Time) (*authority, error) {
	pair, err := identity.NewAuthority(now, authorityLifetime)
	if err != nil {
		return nil, err
	}
	next := &authority{Cert: pair.Cert, key: pair.Key}
	if old == nil {
		return next, nil
	}
	if signer, lost := tls.X509KeyPair(old.Cert, old.key); lost == nil && now.Before(signer.Leaf.NotAfter) {
		link, err := crossSign(pair, signer)
		if err != nil {
			return nil, err
		}
		next.Links = append([][]byte{link}, old.Links[:min(len(old.Links), maxLinks-1)]...)
	}
	return next, nil
}

func crossSign(next identity.KeyPair, signer tls.Certificate) ([]byte, error) {
	template, err := next.Leaf()
	if err != nil {
		return nil, err
	}
	template.SerialNumber, template.NotAfter = nil, signer.Leaf.NotAfter
	link, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, template.PublicKey, signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	return cert.EncodeCertificates(&x509.Certificate{Raw: link})
}

// ownCertificate is the certificate that the operator's CA would have the daemons serve. It renews what is due.
func (l *Ledger) ownCertificate(host string, rotate bool, now time.Time) (*certificate, error) {
	if l.Own == nil || rotate || due(l.Own.pair(), authorityLifetime, now) {
		next, err := successor(l.Own, now)
		if err != nil {
			return nil, fmt.Errorf("make a CA: %w", err)
		}
		l.Own = next
	}
	signer := []string{string(l.Own.Cert)}
	if c := l.Serving; c != nil && slices.Equal(c.Authorities, signer) && !due(c.KeyPair, certificateLifetime, now) {
		return c, nil
	}
	pair, err := l.Own.pair().Issue([]string{host, host + ".cluster.local"}, now, certificateLifetime)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	for _, link := range l.Own.Links {
		if parsed, err := cert.ParseCertsPEM(link); err == nil && now.Before(parsed[0].NotAfter) {
			pair.Cert = append(pair.Cert, link...)
		}
	}
	return &certificate{KeyPair: pair, Authorities: signer, Source: v1alpha1.TLSFromOperator}, nil
}
