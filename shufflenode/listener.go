package shufflenode

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"

	"shuffleboard.dev/shuffleboard/wire"
)

const plainRefusal = "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n" +
	`{"code":"invalid","message":"this node serves only TLS: use an https:// URL"}` + "\n"

// listener makes connections of sockets.
type listener struct {
	net.Listener
	tls *tls.Config
}

func (n *Node) newListener(sockets net.Listener) *listener {
	l := &listener{Listener: sockets}
	if n.usesTLS() {
		l.tls = wire.TLSConfig()
		l.tls.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return n.credentials.Current().Certificate, nil }
	}
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &connection{Conn: socket}
	conn.source, _, _ = net.SplitHostPort(socket.RemoteAddr().String())
	if l.tls != nil {
		conn.Conn = wire.NewTLSConn(tls.Server, socket, l.tls)
	}
	return conn, nil
}

// connection carries one request at a time. Its handshake is part of its first read, so failed ones are not logged.
type connection struct {
	net.Conn
	source string
	pass   checkedPass
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, plainRefusal)
		return 0, io.EOF
	}
	return n, err
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, conn)
}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}
