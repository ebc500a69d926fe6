package kubelogin

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/client-go/rest"
)

const (
	keysTimeout  = 2 * time.Second
	refetchAfter = 10 * time.Second
)

// publishedKeys are those with which the API server signs ServiceAccount tokens.
type publishedKeys struct {
	api rest.Interface
	set atomic.Pointer[jose.JSONWebKeySet]

	fetching  sync.Mutex
	fetchedAt time.Time
}

// signed says whether one of the keys signed the token.
func (p *publishedKeys) signed(ctx context.Context, token *jwt.JSONWebToken) bool {
	if len(p.named(token)) == 0 {
		p.fetch(ctx)
	}
	return slices.ContainsFunc(p.named(token), func(key jose.JSONWebKey) bool { return token.Claims(key) == nil })
}

func (p *publishedKeys) named(token *jwt.JSONWebToken) []jose.JSONWebKey {
	if set := p.set.Load(); set != nil {
		return set.Key(token.Headers[0].KeyID)
	}
	return nil
}

// fetch keeps the old keys when it fails.
func (p *publishedKeys) fetch(ctx context.Context) {
	p.fetching.Lock()
	defer p.fetching.Unlock()
	if time.Since(p.fetchedAt) < refetchAfter {
		return
	}
	p.fetchedAt = time.Now()
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	var set jose.JSONWebKeySet
	text, err := p.api.Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "application/jwk-set+json").DoRaw(ctx)
	if err == nil && json.Unmarshal(text, &set) == nil {
		p.set.Store(&set)
	}
}
