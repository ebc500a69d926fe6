// Package s3test starts real S3 servers on loopback, and proxies that measure their traffic and inject faults.
//
// Tests use Each or Shared, and Server.Bucket. Programs use Start and Server.NewBucket.
package s3test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"shuffleboard.dev/shuffleboard/test/process"
)

// Kind names an implementation of S3.
type Kind string

// The servers that hack/s3-servers installs.
const (
	MinIO     Kind = "MinIO"
	SeaweedFS Kind = "SeaweedFS"
)

// Kinds lists every Kind.
var Kinds = []Kind{MinIO, SeaweedFS}

const (
	// Region is the region of every bucket.
	Region = "us-east-1"
	// KMSKeyID names MinIO's one key for SSE-KMS. SeaweedFS has only SSE-S3.
	KMSKeyID = "shuffleboard-test"
)

// Keys are a static key pair.
type Keys struct{ ID, Secret string }

// Every server accepts both of these pairs.
var (
	FirstKeys  = Keys{"first-key-id", "first-secret-access-key"}
	SecondKeys = Keys{"second-key-id", "second-secret-access-key"}
)

// Env gives the keys to a child process.
func (k Keys) Env() []string {
	return []string{"AWS_ACCESS_KEY_ID=" + k.ID, "AWS_SECRET_ACCESS_KEY=" + k.Secret, "AWS_SESSION_TOKEN="}
}

// Server is a running S3 server.
type Server struct {
	Kind Kind
	// Address is HOST:PORT, for plain HTTP.
	Address string
	// Client talks to the server directly, with FirstKeys.
	Client *minio.Client

	dir     string
	process *process.Process
	buckets atomic.Int64
}

// This removes the server and its data when the program that started it ends, however it ends.
const withJanitor = `exec 3<&0; { read -r _ <&3; kill -9 $$; sleep 1; rm -rf "$0"; } & exec "$@"`

// Start returns when the server stores objects. Its data goes in a temporary directory.
func Start(ctx context.Context, kind Kind) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for tries := 1; ; tries++ {
		dir, err := os.MkdirTemp("", "s3test-")
		if err != nil {
			return nil, err
		}
		s := &Server{Kind: kind, dir: dir}
		if err = s.start(ctx); err == nil {
			return s, nil
		}
		// Another program can take a free port before the server binds it.
		lostPort := s.process != nil && strings.Contains(s.process.Output(), "already in use")
		if err = errors.Join(err, s.Stop()); !lostPort || tries == 5 {
			return nil, fmt.Errorf("starting %s: %w", kind, err)
		}
	}
}

func (s *Server) start(ctx context.Context) error {
	prepare, ok := map[Kind]func(dir string) (launch, error){MinIO: prepareMinIO, SeaweedFS: prepareSeaweedFS}[s.Kind]
	if !ok {
		return fmt.Errorf("the kinds are %v", Kinds)
	}
	l, err := prepare(s.dir)
	if err != nil {
		return err
	}
	_, source, _, _ := runtime.Caller(0)
	binary := filepath.Join(filepath.Dir(source), "..", "..", ".cache", "s3", "bin", l.program)
	if _, err := os.Stat(binary); err != nil {
		return fmt.Errorf("run hack/s3-servers to install it: %w", err)
	}
	s.Address = l.address
	if s.Client, err = newClient(s.Address, FirstKeys); err != nil {
		return err
	}
	s.process, err = process.Start(s.dir, l.program, append(l.env, "HOME="+s.dir),
		append([]string{"sh", "-c", withJanitor, s.dir, binary}, l.args...)...)
	if err != nil {
		return err
	}
	var refusal error
	if err := s.process.Await(ctx, "it stores an object", func() (bool, error) {
		refusal = s.tryOut(ctx)
		return refusal == nil, nil
	}); err != nil {
		return errors.Join(refusal, err)
	}
	return nil
}

// tryOut writes with the second keys, which MinIO honours only some time after the first.
func (s *Server) tryOut(ctx context.Context) error {
	bucket, err := s.NewBucket(ctx)
	if err == nil && s.Kind == MinIO {
		err = addMinIOUser(ctx, s.Address, SecondKeys)
	}
	if err != nil {
		return err
	}
	second, err := newClient(s.Address, SecondKeys)
	if err != nil {
		return err
	}
	_, err = second.PutObject(ctx, bucket.Name, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
	return err
}

func newClient(address string, keys Keys) (*minio.Client, error) {
	return minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(keys.ID, keys.Secret, ""), Region: Region, MaxRetries: 1})
}

// PID is the server's process id.
func (s *Server) PID() int { return s.process.PID }

// Stop kills the server and removes its data.
func (s *Server) Stop() error {
	if s.process != nil {
		s.process.Stop()
	}
	return os.RemoveAll(s.dir)
}
