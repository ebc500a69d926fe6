package s3test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var shared = map[Kind]func() (*Server, error){MinIO: startOnce(MinIO), SeaweedFS: startOnce(SeaweedFS)}

func startOnce(kind Kind) func() (*Server, error) {
	return sync.OnceValues(func() (*Server, error) { return Start(context.Background(), kind) })
}

// Shared returns the test binary's one server of a kind. It starts at first use, and goes when the binary exits.
func Shared(t testing.TB, kind Kind) *Server {
	t.Helper()
	server, err := shared[kind]()
	require.NoError(t, err)
	return server
}

// Each runs a test on every kind of server. The test may call t.Parallel.
func Each(t *testing.T, test func(t *testing.T, server *Server)) {
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, Shared(t, kind)) })
	}
}

// Bucket makes an empty bucket for one test.
func (s *Server) Bucket(t testing.TB) Bucket {
	t.Helper()
	bucket, err := s.NewBucket(t.Context())
	require.NoError(t, err)
	return bucket
}

// Proxy starts a proxy that lasts as long as the test.
func (s *Server) Proxy(t testing.TB, options ProxyOptions) *Proxy {
	t.Helper()
	proxy, err := s.NewProxy(options)
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}
