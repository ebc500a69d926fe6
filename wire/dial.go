package wire

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

const dialTimeout = 3 * time.Second

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return stallingConn{conn}, nil
}

func (c *Client) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	access, config := c.access(), TLSConfig()
	if access.Authorities != nil {
		config.RootCAs = access.Authorities.Pool
	}
	if config.ServerName = access.ServerName; config.ServerName == "" || c.session.isEndpoint(address) {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	socket, err := dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, PeerStall)
	defer cancel()
	conn := NewTLSConn(tls.Client, socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, &net.OpError{Op: "dial", Net: network, Addr: socket.RemoteAddr(), Err: err}
	}
	return conn, nil
}

// stallingConn fails a write that the other side does not take, however long the whole request is.
type stallingConn struct{ net.Conn }

func (c stallingConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(PeerStall)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
