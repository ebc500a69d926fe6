package s3test

import (
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/util/cert"
)

// ProxyOptions say how clients reach a proxy.
type ProxyOptions struct {
	// TLS makes the proxy serve HTTPS, under a CA of its own.
	TLS bool
	// Host is the IP address to listen on. The default is 127.0.0.1.
	Host string
}

// Faults say what a proxy does to requests. The zero value does nothing.
type Faults struct {
	// Only limits the faults to some requests. Nil means all.
	Only func(*http.Request) bool
	// Latency is added before each request.
	Latency time.Duration
	// Outage closes the connection with no answer.
	Outage bool
	// Hang gives no answer until the client gives up or the faults change.
	Hang bool
	// SlowDownEvery answers every Nth request with 503 SlowDown.
	SlowDownEvery int
	// CutEvery breaks off every Nth download of an object after half of its bytes.
	CutEvery int
	// Revoked is a key id that the server seems not to know.
	Revoked string
}

// Traffic is what a proxy has seen. Requests that met a fault count too.
type Traffic struct {
	// Requests and Downloaded, the bytes of response bodies, are by HTTP method.
	Requests, Downloaded map[string]int64
	// Uploaded is the bytes of request bodies.
	Uploaded int64
	// Faulted counts the requests that were refused, held or cut.
	Faulted int64
}

// Total sums a count over all methods.
func Total(byMethod map[string]int64) (sum int64) {
	for _, n := range byMethod {
		sum += n
	}
	return sum
}

// Proxy stands in front of a server. It keeps the Host header, so signatures stay valid.
type Proxy struct {
	// Endpoint is http[s]://HOST:PORT.
	Endpoint string
	// CA is the PEM text to trust, with TLS.
	CA []byte

	server    *http.Server
	forward   *httputil.ReverseProxy
	transport *http.Transport

	mu                  sync.Mutex
	faults              Faults
	faultsChanged       chan struct{}
	requests, downloads int
	traffic             Traffic
}

// NewProxy starts a proxy with no faults.
func (s *Server) NewProxy(options ProxyOptions) (*Proxy, error) {
	host := cmp.Or(options.Host, "127.0.0.1")
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{
		Endpoint:      "http://",
		transport:     &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
		faultsChanged: make(chan struct{}),
	}
	p.ResetTraffic()
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ErrorLog: quiet}
	p.forward = &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.Address },
		Transport: p.transport,
		ErrorLog:  quiet,
	}
	var secure *tls.Config
	if options.TLS {
		chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(chain, key)
		if err != nil {
			return nil, err
		}
		p.Endpoint, p.CA = "https://", chain[strings.LastIndex(string(chain), "-----BEGIN"):]
		secure = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	p.Endpoint += listener.Addr().String()
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// URL is a bucket behind the proxy, as --object-store takes it.
func (p *Proxy) URL(bucket Bucket) string { return p.Endpoint + "/" + bucket.Name }

// Close cuts every connection, and refuses new ones.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.Inject(Faults{})
	p.transport.CloseIdleConnections()
}

// Inject replaces the faults, for requests that arrive from now on.
func (p *Proxy) Inject(faults Faults) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults, p.requests, p.downloads = faults, 0, 0
	close(p.faultsChanged)
	p.faultsChanged = make(chan struct{})
}

// Traffic returns the counts since the start, or since ResetTraffic.
func (p *Proxy) Traffic() Traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	traffic := p.traffic
	traffic.Requests, traffic.Downloaded = maps.Clone(traffic.Requests), maps.Clone(traffic.Downloaded)
	return traffic
}

// ResetTraffic sets the counts to zero.
func (p *Proxy) ResetTraffic() {
	p.locked(func() { p.traffic = Traffic{Requests: map[string]int64{}, Downloaded: map[string]int64{}} })
}

func (p *Proxy) locked(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}
