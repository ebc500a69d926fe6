package client

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

func TestABusyNodeIsWaitedForButNotForever(t *testing.T) {
	t.Parallel()
	r, shuffle := &rig{Cluster: nodetest.Start(t, 1, nodetest.Insecure), t: t}, Shuffle{Maps: 1}
	node := r.Nodes[0]
	daemon, err := url.Parse(node.URL)
	require.NoError(t, err)
	var refusals atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if path := request.URL.Path; (strings.Contains(path, "/segments/") || strings.HasSuffix(path, "/read")) && refusals.Add(-1) >= 0 {
			_, _ = io.Copy(io.Discard, request.Body)
			w.WriteHeader(wire.Busy.Status())
			_ = json.NewEncoder(w).Encode(wire.Refusal{Code: wire.Busy, Message: "no turn"})
			return
		}
		httputil.NewSingleHostReverseProxy(daemon).ServeHTTP(w, request)
	}))
	defer proxy.Close()
	node.Stop()
	node.URL = proxy.URL
	node.Start()
	r.app, err = Start(t.Context(), Config{Endpoint: proxy.URL, LostAfter: time.Millisecond})
	require.NoError(t, err)
	defer r.app.Close()

	refusals.Store(3)
	statuses, want := r.write(r.app, shuffle, 3)
	refusals.Store(3)
	r.requireReads(want, r.app.Input(shuffle, statuses))

	refusals.Store(1000)
	app := r.join(func(c *Config) { c.Endpoint, c.RetryTimeout = proxy.URL, 20*time.Millisecond })
	_, err = tryWrite(t, app, shuffle, Task{}, nil)
	assert.ErrorContains(t, err, "still busy after 200ms")
	_, err = drain(app.Input(shuffle, statuses).Records(t.Context()))
	assert.ErrorContains(t, err, "still busy after 200ms")
}
