package wire

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"
)

// Access is what a client trusts, and what it shows.
type Access struct {
	// Authorities makes the client refuse URLs without TLS. If it is nil, the system's CAs apply.
	Authorities *Authorities
	// ServerName is in the daemons' certificates. If it is empty, each is checked against the host in its URL.
	ServerName string
	Pass       string
}

// Login answers a login.
type Login struct {
	Pass         string `json:"token"`
	Namespace    string `json:"namespace"`
	ValidSeconds int    `json:"validSeconds"`
}

// Authorities is a bundle of CAs.
type Authorities struct {
	PEM  string         `json:"pem"`
	Pool *x509.CertPool `json:"-"`
}

// ParseAuthorities keeps only the certificates of a bundle: daemons show it to anyone, and a key may have slipped in.
func ParseAuthorities(bundle []byte) (*Authorities, error) {
	pool := x509.NewCertPool()
	var certificates strings.Builder
	for block, rest := pem.Decode([]byte(TrimText(bundle))); block != nil; block, rest = pem.Decode(rest) {
		if text := pem.EncodeToMemory(block); pool.AppendCertsFromPEM(text) {
			certificates.Write(text)
		}
	}
	if certificates.Len() == 0 {
		return nil, errors.New("it holds no certificate in PEM form")
	}
	return &Authorities{certificates.String(), pool}, nil
}

// TrimText drops what editors put around the text of a file.
func TrimText(text []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
}
