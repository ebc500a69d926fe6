package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// The ways to get credentials. None falls back to another.
const (
	Keys             = "keys"
	WorkloadIdentity = "workload-identity"
	InstanceRole     = "instance-role"
)

// Config names a prefix in a bucket, and how to reach it. Case and outer spaces matter only in the prefix and in paths.
type Config struct {
	// URL is [http[s]://]HOST[:PORT]/BUCKET[/PREFIX].
	URL    string
	Region string
	// Style is auto, path or virtual.
	Style  string
	CAFile string
	// Encryption is empty, s3 or kms.
	Encryption, KMSKey string
	// Auth defaults to Keys, which come from the files in KeysDir, or else from the environment.
	Auth, KeysDir string
}

// settings is a Config that has been checked.
type settings struct {
	host, name string
	// prefix is empty, or ends in a slash.
	prefix                        string
	secure                        bool
	region, auth, keysDir, caFile string
	lookup                        minio.BucketLookupType
	encryption                    encrypt.ServerSide
}

func (c Config) parse() (s settings, err error) {
	s = settings{region: word(c.Region), auth: cmp.Or(word(c.Auth), Keys), keysDir: strings.TrimSpace(c.KeysDir), caFile: strings.TrimSpace(c.CAFile)}
	if err := s.parseURL(strings.TrimSpace(c.URL)); err != nil {
		return s, err
	}
	styles := map[string]minio.BucketLookupType{"auto": minio.BucketLookupAuto, "path": minio.BucketLookupPath, "virtual": minio.BucketLookupDNS}
	var known bool
	if s.lookup, known = styles[cmp.Or(word(c.Style), "auto")]; !known {
		return s, fmt.Errorf("the style %q is not auto, path or virtual", c.Style)
	}
	if !slices.Contains([]string{Keys, WorkloadIdentity, InstanceRole}, s.auth) {
		return s, fmt.Errorf("the way to authenticate, %q, is not %s, %s or %s", c.Auth, Keys, WorkloadIdentity, InstanceRole)
	}
	if s.auth != Keys && s.keysDir != "" {
		return s, fmt.Errorf("a directory of keys does not go with %s", s.auth)
	}
	switch encryption, key := word(c.Encryption), strings.TrimSpace(c.KMSKey); {
	case encryption == "kms":
		s.encryption, err = encrypt.NewSSEKMS(key, nil)
	case key != "":
		err = errors.New("a KMS key needs the encryption kms")
	case encryption == "s3":
		s.encryption = encrypt.NewSSE()
	case encryption != "":
		err = fmt.Errorf("the encryption %q is not s3 or kms", c.Encryption)
	}
	return s, err
}

func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// parseURL does not repeat the text in its errors, since people put keys in URLs.
func (s *settings) parseURL(text string) error {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	parsed, err := url.Parse(text)
	switch {
	case err == nil && parsed.User != nil:
		return errors.New("the URL must not hold keys")
	case err == nil && parsed.Scheme == "s3":
		return errors.New("an s3:// URL lacks the endpoint: write s3.amazonaws.com/BUCKET/PREFIX")
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.ContainsAny(text, "?#"):
		return errors.New("the URL is not [http[s]://]HOST[:PORT]/BUCKET[/PREFIX]")
	}
	elements := strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' })
	if len(elements) == 0 {
		return errors.New("the URL names no bucket: write HOST/BUCKET/PREFIX")
	}
	if err := s3utils.CheckValidBucketName(elements[0]); err != nil {
		return fmt.Errorf("bucket %q: %w", elements[0], err)
	}
	s.host, s.secure, s.name = strings.ToLower(parsed.Host), parsed.Scheme == "https", elements[0]
	for _, element := range elements[1:] {
		if element == "." || element == ".." {
			return errors.New(`the prefix must not hold "." or ".."`)
		}
		s.prefix += element + "/"
	}
	return nil
}
