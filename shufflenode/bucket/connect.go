package bucket

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	rereadAfter = time.Second
	// The library waits about two seconds in all between this many tries, so the cause of a failure beats a deadline.
	tries = 7
)

// secrets is what can change while the daemon runs.
type secrets struct{ keyID, secretKey, sessionToken, ca string }

// connection is a client for the secrets as they were last read.
type connection struct {
	minio.Core
	secrets   secrets
	transport *http.Transport
}

func (b *Bucket) connect() (*connection, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.connection != nil && time.Since(b.readAt) < rereadAfter {
		return b.connection, nil
	}
	secrets, err := b.readSecrets()
	if err == nil && (b.connection == nil || b.connection.secrets != secrets) {
		var next *connection
		if next, err = b.newConnection(secrets); err == nil {
			b.closeIdle()
			b.connection = next
		}
	}
	if err != nil {
		return nil, err
	}
	b.readAt = time.Now()
	return b.connection, nil
}

func (b *Bucket) closeIdle() {
	if b.connection != nil {
		b.connection.transport.CloseIdleConnections()
	}
}

func (s settings) readSecrets() (found secrets, err error) {
	if s.caFile != "" {
		text, err := os.ReadFile(s.caFile)
		if err != nil {
			return found, fmt.Errorf("its CA cannot be read: %w", err)
		}
		found.ca = string(text) + "\n"
	}
	if s.auth != Keys {
		return found, nil
	}
	var errs [3]error
	found.keyID, errs[0] = s.readKey("AWS_ACCESS_KEY_ID", true)
	found.secretKey, errs[1] = s.readKey("AWS_SECRET_ACCESS_KEY", true)
	found.sessionToken, errs[2] = s.readKey("AWS_SESSION_TOKEN", false)
	return found, errors.Join(errs[:]...)
}

// readKey refuses an empty key, with which the library would go on anonymously.
func (s settings) readKey(name string, required bool) (string, error) {
	key := os.Getenv(name)
	if s.keysDir != "" {
		text, err := os.ReadFile(filepath.Join(s.keysDir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		key = string(text)
	}
	if key = strings.TrimSpace(strings.TrimPrefix(key, "\ufeff")); key == "" && required {
		return "", fmt.Errorf("%s is missing or empty", name)
	}
	return key, nil
}

func (s settings) newConnection(secrets secrets) (*connection, error) {
	transport, err := minio.DefaultTransport(s.secure)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = 64
	if s.secure && secrets.ca != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(secrets.ca)) {
			return nil, fmt.Errorf("its CA, %s, holds no PEM certificate", s.caFile)
		}
	}
	keys := credentials.NewStaticV4(secrets.keyID, secrets.secretKey, secrets.sessionToken)
	if s.auth != Keys {
		// With neither variable the library would ask for the instance's role, which nobody chose.
		if s.auth == WorkloadIdentity && os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") == "" {
			return nil, errors.New("the pod has no workload identity: neither AWS_WEB_IDENTITY_TOKEN_FILE nor AWS_CONTAINER_CREDENTIALS_FULL_URI is set")
		}
		keys = credentials.New(&credentials.IAM{Region: s.region, Client: &http.Client{Timeout: 10 * time.Second}})
	}
	core, err := minio.NewCore(s.host, &minio.Options{
		Creds: keys, Secure: s.secure, Transport: transport, Region: s.region, BucketLookup: s.lookup, MaxRetries: tries,
	})
	if err != nil {
		return nil, err
	}
	return &connection{*core, secrets, transport}, nil
}
