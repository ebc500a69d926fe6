package fair_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

// The daemon, the flood and the victim are three processes, so that only the daemon's scheduler stands between them.
const roleVariable = "FLOOD_BENCHMARK_ROLE"

var (
	floodShuffle = wire.ShuffleID{AppID: wire.AppID{Namespace: "flood", App: nodetest.App(1).App}}
	floodPath    = "/v1/namespaces/flood/apps/" + floodShuffle.App + "/shuffles/0"
	floodRead    = string(wire.ReadRequest{ReadRange: wire.ReadRange{End: 1}, Attempts: []int64{0}}.Append(nil))
)

// A flood's connections each send the request, and wait for its answer. A connection that is closed is opened again.
var floods = []struct {
	name        string
	connections int
	request     string
	repeat      bool
}{
	{"silent strangers", 6000, "", false},
	{"stalled headers", 6000, "GET /readyz HTTP/1.1\r\n" + strings.Repeat("a: "+strings.Repeat("b", 70)+"\r\n", 90), false},
	{"handshakes", 500, "GET /readyz HTTP/1.0\r\n\r\n", false},
	{"idle connections", 6000, request("GET /v1/members", 0), false},
	{"stalled uploads", 6000, request("PUT "+floodPath+"/segments/1?map=0&partitions=1", 1<<20), false},
	{"small requests", 1000, request("GET /v1/members", 0), true},
	{"large reads", 1000, request("POST "+floodPath+"/read", len(floodRead)) + floodRead, true},
}

func request(call string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: n1\r\nAuthorization: Bearer PASS\r\nContent-Length: %d\r\n\r\n", call, length)
}

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	dir, address := os.Args[1], os.Args[2]
	credentials := must(identity.OpenDirectory(dir, identity.Options{}))
	if role == "daemon" {
		go serve(dir, address, credentials)
	} else {
		flood(role, address, credentials.Current())
	}
	// The role ends with its parent.
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(dir, address string, credentials *identity.Directory) {
	config := shufflenode.Config{Name: "n1", Copies: 1, Credentials: credentials}
	config.Store.Dirs = []string{dir + "/data"}
	node, listener := must(shufflenode.Open(config)), must(net.Listen("tcp", address))
	fmt.Println(listener.Addr())
	panic(node.Serve(context.Background(), listener))
}

func flood(name, address string, credentials *identity.Credentials) {
	// The cheapest handshake for the flood.
	config := &tls.Config{RootCAs: credentials.Authorities.Pool, ServerName: "127.0.0.1", CurvePreferences: []tls.CurveID{tls.X25519}}
	// Like a pod, the flood has an address of its own.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	for _, f := range floods {
		if f.name != name {
			continue
		}
		text := strings.Replace(f.request, "PASS", credentials.Keys.Pass("flood", time.Hour), 1)
		for range f.connections {
			go func() {
				for {
					if socket, err := dialer.Dial("tcp", address); err == nil {
						if text != "" {
							socket = tls.Client(socket, config)
						}
						pester(socket, text, f.repeat)
					}
				}
			}()
		}
	}
	fmt.Println("flooding")
}

func pester(conn net.Conn, text string, repeat bool) {
	defer conn.Close()
	answers := bufio.NewReader(conn)
	for _, err := io.WriteString(conn, text); err == nil; {
		var response *http.Response
		if response, err = http.ReadResponse(answers, nil); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			if err = response.Body.Close(); repeat {
				_, err = io.WriteString(conn, text)
			}
		}
	}
}

func startRole(b *testing.B, role, dir, address string) (line string, stop func() *os.ProcessState) {
	command := exec.Command(os.Args[0], dir, address)
	command.Env, command.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	input, output := must(command.StdinPipe()), must(command.StdoutPipe())
	require.NoError(b, command.Start())
	stop = func() *os.ProcessState {
		_ = input.Close()
		_ = command.Wait()
		return command.ProcessState
	}
	b.Cleanup(func() { stop() })
	return strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n'))), stop
}

// BenchmarkFlood compares a tenant's rate of writing and reading back 1 MiB, one at a time, during a flood and before.
func BenchmarkFlood(b *testing.B) {
	for _, f := range floods {
		b.Run(f.name, func(b *testing.B) {
			dir := b.TempDir()
			require.NoError(b, must(identity.Generate([]string{"127.0.0.1"}, time.Hour)).Write(dir))
			credentials := must(identity.OpenDirectory(dir, identity.Options{})).Current
			address, stopDaemon := startRole(b, "daemon", dir, "127.0.0.1:0")
			node, peer := "https://"+address, identity.PeerClient(credentials)
			bait := nodetest.NewOutput(floodShuffle, 0, 8<<20)
			must(peer.Upload(b.Context(), node, bait.Upload, bytes.NewReader(bait.Stream())))
			access := wire.Access{Authorities: credentials().Authorities, Pass: credentials().Keys.Pass("default", time.Hour)}
			victim := wire.NewClientWith(func() wire.Access { return access })

			alone := roundTripsPerSecond(b, victim, node)
			_, stopFlood := startRole(b, f.name, dir, address)
			time.Sleep(8 * time.Second)
			b.ReportMetric(roundTripsPerSecond(b, victim, node)/alone, "of-rate-alone")
			var slowest time.Duration
			for range 10 {
				peer.Close()
				began := time.Now()
				require.NoError(b, peer.Ready(b.Context(), node))
				must(peer.Summary(b.Context(), node))
				slowest = max(slowest, time.Since(began))
			}
			stopFlood()
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-probe-ms")
			b.ReportMetric(float64(stopDaemon().SysUsage().(*syscall.Rusage).Maxrss>>10), "daemon-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func roundTripsPerSecond(b *testing.B, client *wire.Client, node string) float64 {
	output := nodetest.NewOutput(nodetest.Shuffle(0), 0, 1<<20)
	stream, began, done := output.Stream(), time.Now(), 0.0
	for ; time.Since(began) < 3*time.Second; done++ {
		must(client.Upload(b.Context(), node, output.Upload, bytes.NewReader(stream)))
		response := must(client.Read(b.Context(), node, output.ShuffleID, wire.ReadRequest{ReadRange: wire.ReadRange{End: 1}, Attempts: []int64{0}}))
		require.Greater(b, must(io.Copy(io.Discard, response)), int64(1<<20))
		require.NoError(b, response.Close())
	}
	return done / time.Since(began).Seconds()
}
