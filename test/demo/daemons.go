package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type daemon struct {
	*process
	url     string
	dataDir string
}

type daemons []daemon

// startDaemons returns the daemons that it started, also with an error.
func startDaemons(ctx context.Context, binary, dir string, count int) (daemons, error) {
	addresses, err := freeAddresses(count)
	if err != nil {
		return nil, err
	}
	var peers []string
	for i, address := range addresses {
		peers = append(peers, fmt.Sprintf("n%d=%s", i+1, address))
	}
	var started daemons
	for _, peer := range peers {
		name, address, _ := strings.Cut(peer, "=")
		d := daemon{url: "http://" + address, dataDir: filepath.Join(dir, name)}
		if err := os.Mkdir(d.dataDir, 0o700); err != nil {
			return started, err
		}
		d.process, err = start(dir, name, nil, binary, "node", "--name", name, "--data-dir", d.dataDir,
			"--listen", address, "--peers", strings.Join(peers, ","), "--copies", "2", "--insecure")
		if err != nil {
			return started, err
		}
		started = append(started, d)
		if err := d.await(ctx, "it serves", d.ready); err != nil {
			return started, err
		}
	}
	return started, nil
}

func freeAddresses(count int) ([]string, error) {
	var addresses []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (d daemon) ready() (bool, error) {
	response, err := (&http.Client{Timeout: time.Second}).Get(d.url + "/readyz")
	if err != nil {
		return false, nil
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}

func (d daemon) segments() int {
	files, _ := filepath.Glob(filepath.Join(d.dataDir, "*", "*", "*.seg")) // Only a bad pattern fails.
	return len(files)
}

func (ds daemons) endpoint() string {
	var urls []string
	for _, d := range ds {
		urls = append(urls, d.url)
	}
	return strings.Join(urls, ",")
}

// killFullest kills the daemon whose loss hurts most.
func (ds daemons) killFullest() error {
	var holdings []string
	for _, d := range ds {
		holdings = append(holdings, fmt.Sprintf("%s has %d", d.name, d.segments()))
	}
	fullest := slices.MaxFunc(ds, func(a, b daemon) int { return a.segments() - b.segments() })
	if fullest.segments() == 0 {
		return fmt.Errorf("no daemon holds a segment")
	}
	progress("segments on disk: %s", strings.Join(holdings, ", "))
	fullest.stop()
	progress("killed daemon %s (kill -9)", fullest.name)
	return nil
}

func (ds daemons) stop() {
	for _, d := range ds {
		d.stop()
	}
}
