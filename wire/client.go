package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"time"
)

const (
	dialTimeout = 3 * time.Second
	// PeerStall is how long a daemon may take no bytes, or give no answer, before the caller gives up on it.
	// It is well below ClientStall, so that a daemon gives up on a peer before its own client gives up on it.
	PeerStall = 10 * time.Second
	// ClientStall is how long a daemon waits for a client that neither sends nor reads.
	ClientStall = 30 * time.Second

	maxAnswerSize  = 256 << 20
	maxRefusalSize = 16 << 10
)

// Client calls daemons, each named by its base URL. It is safe for concurrent use.
type Client struct {
	http *http.Client
}

// NewClient makes a client that keeps its connections for reuse. It ignores proxy settings.
func NewClient() *Client {
	dialer := net.Dialer{Timeout: dialTimeout}
	return &Client{&http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := dialer.DialContext(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return stallingConn{conn}, nil
			},
			DisableCompression:  true,
			MaxIdleConnsPerHost: 32,
			MaxIdleConns:        2048,
			IdleConnTimeout:     time.Minute,
		},
	}}
}

// stallingConn fails a write that the other side does not take, however long the whole request is.
type stallingConn struct{ net.Conn }

func (c stallingConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(PeerStall)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) callJSON(ctx context.Context, method, target string, message, answer any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.call(ctx, method, target, bytes.NewReader(body), answer)
}

func (c *Client) call(ctx context.Context, method, target string, body io.Reader, answer any) error {
	response, err := c.send(ctx, method, target, body)
	if err != nil {
		return err
	}
	defer response.Close()
	text, err := io.ReadAll(io.LimitReader(response, maxAnswerSize))
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

func (c *Client) send(ctx context.Context, method, target string, body io.Reader) (io.ReadCloser, error) {
	ctx, watched := watch(ctx)
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		watched.end()
		return nil, err
	}
	// Every call can be repeated. This unsent header lets net/http do so when a kept connection turns out to be dead.
	request.Header["Idempotency-Key"] = nil
	response, err := c.http.Do(request) //nolint:bodyclose // watched closes it.
	if err != nil {
		watched.end()
		return nil, err
	}
	watched.silence.Stop()
	watched.body = response.Body
	if response.StatusCode < http.StatusMultipleChoices {
		return watched, nil
	}
	defer watched.Close()
	var refusal Refusal
	if json.NewDecoder(io.LimitReader(watched, maxRefusalSize)).Decode(&refusal) != nil || refusal.Code == "" {
		return nil, fmt.Errorf("%s %s: status %d from something that is not a Shuffleboard node", method, target, response.StatusCode)
	}
	return nil, &refusal
}

// watchedResponse gives up on a daemon that is silent while the caller waits for it.
type watchedResponse struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  context.CancelCauseFunc
}

func watch(ctx context.Context) (context.Context, *watchedResponse) {
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(PeerStall, func() { cancel(os.ErrDeadlineExceeded) })
	silence.Stop()
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest:   func(httptrace.WroteRequestInfo) { silence.Reset(PeerStall) },
		Got1xxResponse: func(int, textproto.MIMEHeader) error { silence.Reset(PeerStall); return nil },
	}), &watchedResponse{silence: silence, cancel: cancel}
}

func (w *watchedResponse) Read(p []byte) (int, error) {
	w.silence.Reset(PeerStall)
	defer w.silence.Stop()
	return w.body.Read(p)
}

func (w *watchedResponse) Close() error {
	defer w.end()
	return w.body.Close()
}

func (w *watchedResponse) end() {
	w.silence.Stop()
	w.cancel(nil)
}
