package s3test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	var faults Faults
	var changed <-chan struct{}
	p.locked(func() {
		p.traffic.Requests[r.Method]++
		faults, changed = p.faults, p.faultsChanged
	})
	if faults.Only != nil && !faults.Only(r) {
		faults = Faults{}
	}
	time.Sleep(faults.Latency)
	switch {
	case faults.Hang:
		p.countFault()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	case faults.Outage:
		p.countFault()
		panic(http.ErrAbortHandler)
	case faults.Revoked != "" && strings.Contains(r.Header.Get("Authorization"), "Credential="+faults.Revoked+"/"):
		p.refuse(w, r, http.StatusForbidden, "InvalidAccessKeyId", "The key has been revoked.")
	case p.due(&p.requests, faults.SlowDownEvery):
		p.refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "Too many requests.")
	default:
		r.Body = countedBody{r.Body, p}
		p.forward.ServeHTTP(&answer{ResponseWriter: w, proxy: p, request: r, cutEvery: faults.CutEvery}, r)
	}
}

func (p *Proxy) countFault() { p.locked(func() { p.traffic.Faulted++ }) }

// due is true at the first call, and then at every Nth.
func (p *Proxy) due(calls *int, every int) (due bool) {
	if every > 0 {
		p.locked(func() {
			due = *calls%every == 0
			*calls++
		})
	}
	return due
}

func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	p.countFault()
	// A client that is still sending would see a broken connection, and not the refusal.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

type countedBody struct {
	io.ReadCloser
	proxy *Proxy
}

func (b countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.proxy.locked(func() { b.proxy.traffic.Uploaded += int64(n) })
	return n, err
}

// answer counts a response's bytes, and cuts it when that is due.
type answer struct {
	http.ResponseWriter
	proxy    *Proxy
	request  *http.Request
	cutEvery int
	cut      bool
	left     int
}

func (a *answer) WriteHeader(status int) {
	isObject := a.request.Method == http.MethodGet && status/100 == 2 && a.Header().Get("ETag") != ""
	size, _ := strconv.Atoi(a.Header().Get("Content-Length"))
	a.cut, a.left = isObject && size > 0 && a.proxy.due(&a.proxy.downloads, a.cutEvery), size/2
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(data []byte) (int, error) {
	last := a.cut && len(data) >= a.left
	if last {
		data = data[:a.left]
	}
	a.left -= len(data)
	a.proxy.locked(func() { a.proxy.traffic.Downloaded[a.request.Method] += int64(len(data)) })
	n, err := a.ResponseWriter.Write(data)
	if last {
		a.proxy.countFault()
		_ = http.NewResponseController(a.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }
