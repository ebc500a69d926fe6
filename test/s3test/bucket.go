package s3test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Bucket is one test's own bucket. Its methods go straight to the server, so no proxy counts or harms them.
type Bucket struct {
	Name   string
	Server *Server
}

// NewBucket makes an empty bucket with a new name.
func (s *Server) NewBucket(ctx context.Context) (Bucket, error) {
	b := Bucket{Name: fmt.Sprint("bucket-", s.buckets.Add(1)), Server: s}
	return b, s.Client.MakeBucket(ctx, b.Name, minio.MakeBucketOptions{Region: Region})
}

// URL is the bucket as --object-store takes it.
func (b Bucket) URL() string { return "http://" + b.Server.Address + "/" + b.Name }

// Put stores a small object.
func (b Bucket) Put(ctx context.Context, key, content string) error {
	_, err := b.Server.Client.PutObject(ctx, b.Name, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}

// Objects returns the size of every object, by key.
func (b Bucket) Objects(ctx context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	for object := range b.Server.Client.ListObjectsIter(ctx, b.Name, minio.ListObjectsOptions{Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		sizes[object.Key] = object.Size
	}
	return sizes, ctx.Err()
}

// Uploads returns the keys that have an unfinished multipart upload.
// MinIO finds none by a part of its key, and with no prefix it lists those of every bucket. So each is asked for again by its whole key.
func (b Bucket) Uploads(ctx context.Context) ([]string, error) {
	candidates, err := b.uploadsUnder(ctx, "")
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, key := range candidates {
		found, err := b.uploadsUnder(ctx, key)
		if err != nil {
			return nil, err
		}
		if slices.Contains(found, key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (b Bucket) uploadsUnder(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	for upload := range b.Server.Client.ListIncompleteUploads(ctx, b.Name, prefix, true) {
		if upload.Err != nil {
			return nil, upload.Err
		}
		keys = append(keys, upload.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys), ctx.Err()
}

// CheckEmpty fails when the bucket has an object or an unfinished upload.
func (b Bucket) CheckEmpty(ctx context.Context) error {
	objects, err := b.Objects(ctx)
	if err != nil {
		return err
	}
	uploads, err := b.Uploads(ctx)
	if err != nil {
		return err
	}
	if len(objects)+len(uploads) > 0 {
		return fmt.Errorf("%s still has the objects %v and the unfinished uploads %v", b.Server.Kind, objects, uploads)
	}
	return nil
}
