package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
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
			ResponseHeaderTimeout: PeerStall,
			DisableCompression:    true,
			MaxIdleConnsPerHost:   32,
			MaxIdleConns:          2048,
			IdleConnTimeout:       time.Minute,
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

func (id AppID) path() string { return "/v1/namespaces/" + id.Namespace + "/apps/" + id.App }

func (id ShuffleID) path() string { return fmt.Sprintf("%s/shuffles/%d", id.AppID.path(), id.Shuffle) }

// Ready succeeds when the daemon serves.
func (c *Client) Ready(ctx context.Context, node string) error {
	return c.call(ctx, http.MethodGet, node+"/readyz", nil, nil)
}

// Members lists the cluster as the daemon sees it.
func (c *Client) Members(ctx context.Context, node string) (members Membership, err error) {
	err = c.call(ctx, http.MethodGet, node+"/v1/members", nil, &members)
	return members, err
}

// Renew tells the daemon that an app is live.
func (c *Client) Renew(ctx context.Context, node string, app AppID, info AppInfo) (held Holdings, err error) {
	err = c.callJSON(ctx, http.MethodPut, node+app.path(), info, &held)
	return held, err
}

// EndApp deletes all of an app's data on the daemon.
func (c *Client) EndApp(ctx context.Context, node string, app AppID) error {
	return c.call(ctx, http.MethodDelete, node+app.path(), nil, nil)
}

// RemoveShuffle deletes a shuffle's segments up to and including an attempt.
func (c *Client) RemoveShuffle(ctx context.Context, node string, shuffle ShuffleID, through int64) error {
	return c.call(ctx, http.MethodDelete, fmt.Sprintf("%s%s?through=%d", node, shuffle.path(), through), nil, nil)
}

// Upload stores a stream of chunks and its end mark: as one copy if the upload has an origin, else with all its copies.
func (c *Client) Upload(ctx context.Context, node string, upload Upload, stream io.Reader) (commit Commit, err error) {
	kind := "segments"
	query := url.Values{"map": {strconv.Itoa(int(upload.MapIndex))}, "partitions": {strconv.Itoa(int(upload.Partitions))}}
	if upload.Origin != "" {
		kind = "copies"
		query.Set("origin", upload.Origin)
	}
	if upload.LastResort {
		query.Set("lastResort", "true")
	}
	target := fmt.Sprintf("%s%s/%s/%d?%s", node, upload.path(), kind, upload.Attempt, query.Encode())
	err = c.call(ctx, http.MethodPut, target, stream, &commit)
	return commit, err
}

// Read starts a read. The response holds one Answer, and its chunks, per attempt. The caller closes it.
func (c *Client) Read(ctx context.Context, node string, shuffle ShuffleID, request ReadRequest) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodPost, node+shuffle.path()+"/read", bytes.NewReader(request.Append(nil)))
}

// Inventory lists the daemon's own segments of a shuffle.
func (c *Client) Inventory(ctx context.Context, node string, shuffle ShuffleID) (held NodeInventory, err error) {
	err = c.call(ctx, http.MethodGet, node+shuffle.path(), nil, &held)
	return held, err
}

// Locate has the daemon search the cluster for segments.
func (c *Client) Locate(ctx context.Context, node string, shuffle ShuffleID, attempts []int64) (found Locations, err error) {
	err = c.callJSON(ctx, http.MethodPost, node+shuffle.path()+"/locate", Search{attempts}, &found)
	return found, err
}

// Doubt reports that the daemon's copy of a segment failed a reader's check.
func (c *Client) Doubt(ctx context.Context, node string, id SegmentID) error {
	return c.call(ctx, http.MethodPost, fmt.Sprintf("%s%s/segments/%d/doubt", node, id.path(), id.Attempt), nil, nil)
}

// Advise replaces what the daemon knows of the nodes' traits.
func (c *Client) Advise(ctx context.Context, node string, advice Advice) error {
	return c.callJSON(ctx, http.MethodPut, node+"/v1/admin/advice", advice, nil)
}

// Order replaces the list of copies that the daemon is to make.
func (c *Client) Order(ctx context.Context, node string, orders Orders) error {
	return c.callJSON(ctx, http.MethodPut, node+"/v1/admin/orders", orders, nil)
}

// Summary asks what the daemon holds.
func (c *Client) Summary(ctx context.Context, node string) (summary Summary, err error) {
	err = c.call(ctx, http.MethodGet, node+"/v1/admin/summary", nil, &summary)
	return summary, err
}

// Purge makes the daemon delete all its data, and take no more.
func (c *Client) Purge(ctx context.Context, node string) error {
	return c.call(ctx, http.MethodPost, node+"/v1/admin/purge", nil, nil)
}

func (c *Client) callJSON(ctx context.Context, method, target string, message, answer any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.call(ctx, method, target, bytes.NewReader(body), answer)
}

func (c *Client) call(ctx context.Context, method, target string, body io.Reader, answer any) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := c.send(ctx, method, target, body)
	if err != nil {
		return err
	}
	defer response.Close()
	defer time.AfterFunc(PeerStall, cancel).Stop()
	text, err := io.ReadAll(io.LimitReader(response, maxAnswerSize))
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

func (c *Client) send(ctx context.Context, method, target string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	// Every call can be repeated. This unsent header lets net/http do so when a kept connection turns out to be dead.
	request.Header["Idempotency-Key"] = nil
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	defer time.AfterFunc(PeerStall, func() { _ = response.Body.Close() }).Stop()
	var refusal Refusal
	if json.NewDecoder(io.LimitReader(response.Body, maxRefusalSize)).Decode(&refusal) != nil || refusal.Code == "" {
		return nil, fmt.Errorf("%s %s: status %d from something that is not a Shuffleboard node", method, target, response.StatusCode)
	}
	return nil, &refusal
}
