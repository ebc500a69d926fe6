package nodetest

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
)

// startProcess runs the daemon on a port of its own, behind the node's link.
func (n *Node) startProcess() {
	t := n.cluster.t
	var peers []string
	for _, member := range n.cluster.Members() {
		peers = append(peers, member.Name+"="+member.URL)
	}
	args := []string{"node", "--credentials", n.cluster.CredentialsDir, "--name", n.Name, "--listen", "127.0.0.1:0", "--peers", strings.Join(peers, ",")}
	for _, dir := range n.Config.Store.Dirs {
		args = append(args, "--data-dir", dir)
	}
	command := exec.Command(n.cluster.binary, append(args, n.cluster.flags...)...)
	log, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())

	var serving struct{ Address string }
	lines := bufio.NewScanner(log)
	for serving.Address == "" && lines.Scan() {
		require.NoError(t, json.Unmarshal(lines.Bytes(), &serving), "%s said: %s", n.Name, lines.Text())
	}
	require.NotEmpty(t, serving.Address, "%s did not start", n.Name)
	logEnded := make(chan struct{})
	go func() {
		defer close(logEnded)
		for lines.Scan() {
			// The daemon logs JSON, so anything else is a crash.
			if !json.Valid(lines.Bytes()) {
				t.Errorf("%s: %s", n.Name, lines.Text())
			}
		}
	}()

	listener := n.link.plugIn()
	go relay(listener, serving.Address)
	n.stop = func(kill bool) {
		signal := syscall.SIGTERM
		if kill {
			signal = syscall.SIGKILL
		}
		_ = command.Process.Signal(signal)
		<-logEnded
		_ = command.Wait()
		_ = listener.Close()
	}
}

func relay(listener net.Listener, address string) {
	for {
		outer, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer outer.Close()
			inner, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(inner, outer)
				_ = inner.Close()
			}()
			_, _ = io.Copy(outer, inner)
		}()
	}
}
