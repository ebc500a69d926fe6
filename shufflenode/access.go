package shufflenode

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/wire"
)

// audience says who may make a call. The zero value is the narrowest.
type audience int

const (
	// peersOnly is for daemons and the operator, which may make every other call too.
	peersOnly audience = iota
	// owner is the tenant that the path's {namespace} names.
	owner
	anyTenant
	anyone
)

// Reviewer gives the namespace of a token that the daemon cannot check itself, or a refusal.
type Reviewer func(ctx context.Context, token string) (namespace string, err error)

// checkedPass spares a connection's later requests the check of a signature.
type checkedPass struct {
	header      string
	credentials *identity.Credentials
	identity.Caller
}

// admit refuses a request from outside the audience, and says whose share the connection counts against.
func (n *Node) admit(r *http.Request, allowed audience) error {
	conn, namespace := connectionOf(r), r.PathValue("namespace")
	if conn.admitted = false; allowed == anyone {
		return nil
	}
	err := n.authorize(r, allowed)
	if conn.admitted = err == nil; conn.admitted {
		// What a peer does for a tenant counts as the tenant's.
		conn.seat.SetParty(cmp.Or(namespace, conn.pass.Namespace, peerParty))
	}
	return err
}

func (n *Node) authorize(r *http.Request, allowed audience) error {
	if n.credentials == nil {
		return nil
	}
	credentials, namespace := n.credentials.Current(), r.PathValue("namespace")
	caller, err := connectionOf(r).pass.check(r, credentials)
	switch {
	case err != nil || caller.Peer:
		return err
	case allowed == peersOnly:
		return wire.Refuse(wire.Forbidden, "this call is for daemons and the operator, not for namespace %s", caller.Namespace)
	case allowed == owner && namespace != caller.Namespace:
		return wire.Refuse(wire.Forbidden, "a pass of namespace %s does not reach namespace %.80q", caller.Namespace, namespace)
	}
	return checkPolicy(credentials, caller.Namespace)
}

func (p *checkedPass) check(r *http.Request, credentials *identity.Credentials) (identity.Caller, error) {
	header := r.Header.Get("Authorization")
	// A proxy can put several callers on one connection, so the comparison must not show how far it got.
	if p.credentials == credentials && subtle.ConstantTimeCompare([]byte(p.header), []byte(header)) == 1 && time.Now().Before(p.Expires) {
		return p.Caller, nil
	}
	pass, err := bearer(r)
	if err != nil {
		return identity.Caller{}, err
	}
	caller, err := credentials.Keys.CheckPass(pass)
	if err != nil {
		return caller, wire.Refuse(wire.Unauthenticated, "the pass is refused: %v", err)
	}
	*p = checkedPass{header, credentials, caller}
	return caller, nil
}

func bearer(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return "", wire.Refuse(wire.Unauthenticated,
			"the call has no token: label the pod with shuffleboard.dev/cluster, or give the client a token file")
	}
	return token, nil
}

func checkPolicy(credentials *identity.Credentials, namespace string) error {
	if credentials.Policy.Allows(namespace) {
		return nil
	}
	return wire.Refuse(wire.Forbidden,
		"namespace %s may not use this cluster: add it to spec.namespaces of the ShuffleCluster, or to policy.json", namespace)
}

// login trades a token for a pass that every node can check by itself.
func (n *Node) login(w http.ResponseWriter, r *http.Request) (any, error) {
	if n.credentials == nil {
		return nil, wire.Refuse(wire.UnknownCall, "this node runs with --insecure and has no login: give the client no token file")
	}
	token, err := bearer(r)
	if err != nil {
		return nil, err
	}
	credentials := n.credentials.Current()
	namespace, err := credentials.Keys.CheckToken(token)
	if errors.Is(err, identity.ErrForeign) && n.reviewer != nil {
		namespace, err = n.reviewer(r.Context(), token)
	} else if err != nil {
		err = wire.Refuse(wire.Unauthenticated, "the token is refused: %v", err)
	}
	if err == nil {
		err = checkPolicy(credentials, namespace)
	}
	if err != nil {
		return nil, err
	}
	w.Header().Set("Cache-Control", "no-store")
	pass := credentials.Keys.Pass(namespace, identity.PassLifetime)
	return wire.Login{Pass: pass, Namespace: namespace, ValidSeconds: int(identity.PassLifetime.Seconds())}, nil
}

func (n *Node) listAuthorities(http.ResponseWriter, *http.Request) (any, error) {
	if !n.usesTLS() {
		return nil, wire.Refuse(wire.UnknownCall, "this node serves without TLS, and has no CAs")
	}
	return n.credentials.Current().Authorities, nil
}

func (n *Node) usesTLS() bool { return n.scheme == "https" }
