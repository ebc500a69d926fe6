package credentials

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	accessKeyFile    = "AWS_ACCESS_KEY_ID"
	secretKeyFile    = "AWS_SECRET_ACCESS_KEY"
	sessionTokenFile = "AWS_SESSION_TOKEN"
	// maxSourceFile keeps the copies of several files within the size of one Secret.
	maxSourceFile = 32 << 10
)

// source is the data of a user's Secret. No error about it quotes a value.
type source map[string][]byte

// fromSecret hands a user's Secret to read, and says in any error which Secret that is.
func (k Keeper) fromSecret(ctx context.Context, field string, name v1alpha1.SecretName, read func(source) error) error {
	var secret corev1.Secret
	err := k.Client.Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: string(name)}, &secret)
	if apierrors.IsNotFound(err) {
		err = errors.New("it does not exist")
	} else if err == nil {
		err = read(secret.Data)
	}
	if err != nil {
		return fmt.Errorf("the Secret %s/%s of spec.%s: %w", k.Namespace, name, field, err)
	}
	return nil
}

// text finds a key in any case, and cleans its value of what editors and shells add.
func (s source) text(key string) ([]byte, error) {
	keys := slices.Sorted(maps.Keys(s))
	i := slices.Index(keys, key)
	if i < 0 {
		i = slices.IndexFunc(keys, func(other string) bool { return strings.EqualFold(other, key) })
	}
	if i < 0 {
		return nil, fmt.Errorf("it has no key %s, only %.60q", key, keys[:min(len(keys), 8)])
	}
	var lines []string
	for line := range strings.Lines(wire.TrimText(s[keys[i]])) {
		lines = append(lines, strings.TrimSpace(line))
	}
	switch text := strings.Join(lines, "\n"); {
	case text == "":
		return nil, fmt.Errorf("%s is empty", key)
	case len(text) > maxSourceFile:
		return nil, fmt.Errorf("%s is longer than %d KiB", key, maxSourceFile>>10)
	default:
		return []byte(text), nil
	}
}

// certificates encodes each certificate afresh, which leaves behind any key or other text beside it.
func (s source) certificates(key string) (encoded []string, err error) {
	text, err := s.text(key)
	if err != nil {
		return nil, err
	}
	parsed, err := cert.ParseCertsPEM(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not PEM text with certificates in it: %w", key, err)
	}
	if len(parsed) > maxAuthorities {
		return nil, fmt.Errorf("%s has %d certificates, and may have %d", key, len(parsed), maxAuthorities)
	}
	for _, one := range parsed {
		block, err := cert.EncodeCertificates(one)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, string(block))
	}
	return encoded, nil
}

func (s source) certificate(host string, now time.Time) (*certificate, error) {
	chain, err := s.certificates(identity.CertFile)
	if err != nil {
		return nil, err
	}
	c := &certificate{KeyPair: identity.KeyPair{Cert: []byte(strings.Join(chain, ""))}, Source: v1alpha1.TLSFromSecret}
	if c.Key, err = s.text(identity.KeyFile); err != nil {
		return nil, err
	}
	if c.Authorities, err = s.certificates(identity.AuthoritiesFile); err != nil {
		return nil, err
	}
	leaf, err := c.Leaf()
	switch {
	case err != nil:
		return nil, fmt.Errorf("tls.key must be the unencrypted key of the first certificate in tls.crt: %w", err)
	case now.After(leaf.NotAfter):
		return nil, fmt.Errorf("tls.crt expired at %s", stamp(leaf.NotAfter))
	case now.Before(leaf.NotBefore):
		return nil, fmt.Errorf("tls.crt is not valid before %s", stamp(leaf.NotBefore))
	case leaf.VerifyHostname(host) != nil:
		return nil, fmt.Errorf("tls.crt must have the DNS name %s, and has %q", host, leaf.DNSNames)
	}
	if _, err := c.expiry(c.Authorities, now); err != nil {
		// The text of some of these errors holds the current time, which would change the status in every round.
		cause, _, _ := strings.Cut(err.Error(), ": current time")
		return nil, fmt.Errorf("tls.crt is not a server's chain that leads to ca.crt: %s", cause)
	}
	return c, nil
}

func (s source) accessKeys() (identity.Files, error) {
	files := identity.Files{}
	for _, key := range []string{accessKeyFile, secretKeyFile, sessionTokenFile} {
		text, err := s.text(key)
		switch {
		case err != nil && key == sessionTokenFile:
		case err != nil:
			return nil, err
		case bytes.ContainsFunc(text, unicode.IsControl):
			return nil, fmt.Errorf("%s has a line break or another control character inside it", key)
		default:
			files[key] = text
		}
	}
	return files, nil
}

// copyStoreFiles takes the keys and the CA of the object store in effect. A faulty Secret leaves its last good files.
func (k Keeper) copyStoreFiles(ctx context.Context, l *Ledger) (problem error) {
	last := l.Copied
	l.Copied = identity.Files{}
	take := func(field string, name v1alpha1.SecretName, read func(source) (identity.Files, error), files ...string) {
		if name == "" {
			return
		}
		good := last
		if err := k.fromSecret(ctx, field, name, func(s source) error {
			fresh, err := read(s)
			if err == nil {
				good = fresh
			}
			return err
		}); problem == nil {
			problem = err
		}
		for _, file := range files {
			if text, present := good[file]; present {
				l.Copied[file] = text
			}
		}
	}
	if store := l.ObjectStore; store != nil {
		take("objectStore.credentials.secretName", store.Credentials.SecretName, source.accessKeys, accessKeyFile, secretKeyFile, sessionTokenFile)
		take("objectStore.caSecretName", store.CASecretName, source.storeAuthorities, workloads.ObjectStoreCAFile)
	}
	return problem
}

func (s source) storeAuthorities() (identity.Files, error) {
	authorities, err := s.certificates(identity.AuthoritiesFile)
	return identity.Files{workloads.ObjectStoreCAFile: []byte(strings.Join(authorities, ""))}, err
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
