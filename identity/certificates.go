// Package identity makes and checks what daemons, the operator and tenants prove themselves with.
// docs/security.md gives the trust model.
package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// backdate lets a machine whose clock is behind accept a new certificate.
const backdate = time.Hour

// KeyPair is a certificate and its private key, both as PEM.
type KeyPair struct{ Cert, Key []byte }

// NewAuthority makes a CA.
func NewAuthority(now time.Time, validFor time.Duration) (KeyPair, error) {
	return sign(&x509.Certificate{
		// Names differ, so that a bundle of an old and a new CA confuses no verifier.
		Subject: pkix.Name{CommonName: "Shuffleboard CA " + rand.Text()[:8]},
		IsCA:    true, KeyUsage: x509.KeyUsageCertSign,
	}, now, validFor, nil)
}

// Issue has a CA sign a server's certificate for DNS names and IP addresses.
func (p KeyPair) Issue(hosts []string, now time.Time, validFor time.Duration) (KeyPair, error) {
	if len(hosts) == 0 {
		return KeyPair{}, errors.New("a certificate needs a host")
	}
	authority, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return KeyPair{}, err
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "Shuffleboard node"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, now, validFor, &authority)
}

// Leaf parses the first certificate, and checks that the key is its own.
func (p KeyPair) Leaf() (*x509.Certificate, error) {
	pair, err := tls.X509KeyPair(p.Cert, p.Key)
	return pair.Leaf, err
}

func sign(template *x509.Certificate, now time.Time, validFor time.Duration, signer *tls.Certificate) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = now.Add(-backdate), now.Add(validFor), true
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return KeyPair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return KeyPair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, err
}
