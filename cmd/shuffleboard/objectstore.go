package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
)

// objectStoreFlags also has the merge's one flag.
type objectStoreFlags struct {
	bucket               bucket.Config
	upload, cache, merge string
	uploadAfter          time.Duration
}

func (f *objectStoreFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.merge, "merge", "auto", "when to rewrite small blocks in reducer order: auto (where it pays) or never")
	flags.StringVar(&f.bucket.URL, "object-store", "", "an S3 prefix that only this cluster uses, as [http[s]://]HOST[:PORT]/BUCKET[/PREFIX]")
	flags.StringVar(&f.upload, "upload", "when-needed", "when segments go to the object store: when-needed (disk pressure and evacuation) or always")
	flags.DurationVar(&f.uploadAfter, "upload-after", tier.DefaultUploadAfter, "with --upload always, the pause in a shuffle's commits after which the rest of it goes up")
	flags.StringVar(&f.bucket.Region, "object-store-region", "", "the bucket's region (default: AWS_REGION, or else the store is asked)")
	flags.StringVar(&f.bucket.Style, "object-store-style", "auto", "where the bucket goes in a URL: auto, path or virtual")
	flags.StringVar(&f.bucket.CAFile, "object-store-ca", "", "a PEM file with the store's private CA")
	flags.StringVar(&f.bucket.Encryption, "object-store-encryption", "", "server-side encryption: s3 or kms (default: the bucket's own setting)")
	flags.StringVar(&f.bucket.KMSKey, "object-store-kms-key", "", "the key for the encryption kms")
	flags.StringVar(&f.bucket.Auth, "object-store-auth", bucket.Keys, "where credentials come from: keys, workload-identity or instance-role")
	flags.StringVar(&f.bucket.KeysDir, "object-store-keys", "", "a directory with the files AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (default: those variables)")
	flags.StringVar(&f.cache, "object-store-cache", "32Mi", "the memory for reading from the object store")
}

func (f objectStoreFlags) apply(config *shufflenode.Config) (err error) {
	if config.Store.NeverMerge, err = isSecondOf(f.merge, "auto", "never"); err != nil {
		return fmt.Errorf("--merge: %w", err)
	}
	objects := tier.Config{Bucket: f.bucket, UploadAfter: f.uploadAfter}
	if objects.Always, err = isSecondOf(f.upload, "when-needed", "always"); err != nil {
		return fmt.Errorf("--upload: %w", err)
	}
	if strings.TrimSpace(f.bucket.URL) == "" {
		if objects.Always || f.bucket.Region+f.bucket.CAFile+f.bucket.Encryption+f.bucket.KMSKey+f.bucket.KeysDir != "" {
			return errors.New("the flags for uploads need --object-store")
		}
		return nil
	}
	if f.uploadAfter <= 0 {
		return errors.New("--upload-after must be above 0")
	}
	if objects.CacheBytes, err = parseSize(f.cache); err != nil {
		return fmt.Errorf("--object-store-cache: %w", err)
	}
	if objects.CacheBytes == 0 {
		return errors.New("--object-store-cache: it needs at least 1Mi")
	}
	objects.Bucket.Region = cmp.Or(f.bucket.Region, os.Getenv("AWS_REGION"))
	config.Tier = &objects
	return nil
}

// isSecondOf takes the spellings of the ShuffleCluster resource too, such as WhenNeeded.
func isSecondOf(text, first, second string) (bool, error) {
	plain := func(word string) string { return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "") }
	if plain(text) != plain(first) && plain(text) != plain(second) {
		return false, fmt.Errorf("%q is not %s or %s", text, first, second)
	}
	return plain(text) == plain(second), nil
}
