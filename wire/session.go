package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	loginEvery = time.Hour
	// upkeepEvery paces the question for new CAs, and logins that failed.
	upkeepEvery = time.Minute
	// membersToAsk bounds the members that stand in for endpoints that do not answer.
	membersToAsk = 3
)

// Tenant is how a job reaches a cluster.
type Tenant struct {
	// Endpoints are base URLs, such as https://host:7337.
	Endpoints []string
	// CA is a PEM bundle. If it is empty, the system's CAs apply.
	CA []byte
	// TokenFile is read at each login. If it is empty, the client does not log in.
	TokenFile string
}

// session keeps a tenant's access current.
type session struct {
	Tenant
	client *Client
	life   context.Context
	end    context.CancelFunc
	logins singleflight.Group

	mu         sync.Mutex
	access     Access
	namespace  string
	loggedInAt time.Time
	members    []Member
}

// Connect logs in, trying each endpoint once. Until Close, the client then renews its pass and follows changes of the
// cluster's CAs. The context bounds only Connect.
func Connect(ctx context.Context, tenant Tenant) (*Client, error) {
	return connect(ctx, tenant, upkeepEvery, loginEvery)
}

func connect(ctx context.Context, tenant Tenant, upkeepEvery, loginEvery time.Duration) (*Client, error) {
	if len(tenant.Endpoints) == 0 {
		return nil, errors.New("there is no endpoint to connect to")
	}
	s := &session{Tenant: tenant}
	if len(tenant.CA) > 0 {
		var err error
		if s.access.Authorities, err = ParseAuthorities(tenant.CA); err != nil {
			return nil, fmt.Errorf("the CA: %w", err)
		}
	}
	s.client = NewClientWith(s.current)
	s.client.session = s
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if s.logsIn() {
		if err := s.login(ctx, ""); err != nil {
			s.client.Close()
			return nil, err
		}
	}
	go s.keepUp(upkeepEvery, loginEvery)
	return s.client, nil
}

// Namespace is the one that the client logged in to, or "" if it did not.
func (c *Client) Namespace() string {
	if c.session == nil {
		return ""
	}
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	return c.session.namespace
}

func (s *session) logsIn() bool { return s != nil && s.TokenFile != "" }

func (s *session) current() Access {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.access
}

func (s *session) isEndpoint(address string) bool {
	return s != nil && slices.ContainsFunc(s.Endpoints, func(endpoint string) bool {
		parsed, err := url.Parse(endpoint)
		return err == nil && strings.EqualFold(net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "443")), address)
	})
}

func (s *session) learn(cluster Membership) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.access.ServerName, s.members = cluster.ServerName, slices.Clone(cluster.Members)
}

// askAny goes through the endpoints and a few members, until one answers or refuses for good.
func (s *session) askAny(ask func(node string) error) (err error) {
	nodes := slices.Clone(s.Endpoints)
	s.mu.Lock()
	for _, i := range rand.Perm(len(s.members))[:min(len(s.members), membersToAsk)] {
		nodes = append(nodes, s.members[i].URL)
	}
	s.mu.Unlock()
	for _, node := range nodes {
		failure := ask(node)
		if code := CodeOf(failure); failure == nil || code == Unauthenticated || code == Forbidden {
			return failure
		}
		// A refusal says more than a node that is down.
		if CodeOf(err) == "" {
			err = failure
		}
	}
	return err
}

// login replaces a pass, unless that has happened already. Callers share a login.
func (s *session) login(ctx context.Context, outdated string) error {
	result := s.logins.DoChan("", func() (any, error) {
		if s.current().Pass != outdated {
			return nil, nil
		}
		text, err := os.ReadFile(s.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("reading the token: %w", err)
		}
		token := TrimText(text)
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("%s does not hold one token", s.TokenFile)
		}
		return nil, s.askAny(func(node string) error { return s.loginAt(node, token) })
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case done := <-result:
		return done.Err
	}
}

func (s *session) loginAt(node, token string) error {
	login, err := s.client.Login(s.life, node, token)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.namespace != "" && login.Namespace != s.namespace {
		return Refuse(Forbidden, "%s now holds a token of namespace %q, not of %q", s.TokenFile, login.Namespace, s.namespace)
	}
	s.access.Pass, s.namespace, s.loggedInAt = login.Pass, login.Namespace, time.Now()
	return nil
}

// keepUp ignores failures: what the session has stays good for hours, and the next round tries again.
func (s *session) keepUp(upkeepEvery, loginEvery time.Duration) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	for {
		if strings.HasPrefix(s.Endpoints[0], "https:") {
			_ = s.askAny(s.fetchAuthorities)
		}
		s.mu.Lock()
		pass, due := s.access.Pass, time.Since(s.loggedInAt) >= loginEvery
		s.mu.Unlock()
		if due && s.logsIn() {
			_ = s.login(s.life, pass)
		}
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *session) fetchAuthorities(node string) error {
	if !strings.HasPrefix(node, "https:") {
		return errors.New("only a verified node may name CAs")
	}
	var answer Authorities
	if err := s.client.callAs(s.life, "", http.MethodGet, node+"/v1/authorities", &answer); err != nil {
		return err
	}
	authorities, err := ParseAuthorities([]byte(answer.PEM))
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.access.Authorities = authorities
	}
	return err
}
