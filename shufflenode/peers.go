package shufflenode

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// A peer that failed comes last for this long.
	suspectFor   = 5 * time.Second
	probeTimeout = 2 * time.Second
)

// peers is the member list, and which members failed lately.
type peers struct {
	client *wire.Client
	probes singleflight.Group

	mu       sync.Mutex
	members  []wire.Member
	failedAt map[string]time.Time
}

func newPeers(client *wire.Client) *peers {
	return &peers{client: client, members: []wire.Member{}, failedAt: map[string]time.Time{}}
}

func (p *peers) set(members []wire.Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members = append([]wire.Member{}, members...)
	maps.DeleteFunc(p.failedAt, func(url string, _ time.Time) bool {
		return !slices.ContainsFunc(members, func(m wire.Member) bool { return m.URL == url })
	})
}

// all returns a list that nobody changes.
func (p *peers) all() []wire.Member {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.members
}

// inOrder ranks the members as holders of a segment, with those that failed lately at the end.
func (p *peers) inOrder(app wire.AppID, origin string) []wire.Member {
	ranked := rank(p.all(), app, origin)
	p.mu.Lock()
	defer p.mu.Unlock()
	var trusted, suspect []wire.Member
	for _, member := range ranked {
		if time.Since(p.failedAt[member.URL]) < suspectFor {
			suspect = append(suspect, member)
		} else {
			trusted = append(trusted, member)
		}
	}
	return append(trusted, suspect...)
}

// note records the outcome of a call, and says whether it is a working peer's first failure.
func (p *peers) note(peer wire.Member, err error) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, failedBefore := p.failedAt[peer.URL]
	if err == nil {
		delete(p.failedAt, peer.URL)
		return false
	}
	p.failedAt[peer.URL] = time.Now()
	return !failedBefore
}

// probeIfSuspect spends a short wait, instead of a whole stall, on a peer whose last call failed.
func (p *peers) probeIfSuspect(ctx context.Context, peer wire.Member) error {
	p.mu.Lock()
	_, suspect := p.failedAt[peer.URL]
	p.mu.Unlock()
	if !suspect {
		return nil
	}
	_, err, _ := p.probes.Do(peer.URL, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		err := p.client.Ready(ctx, peer.URL)
		if err != nil {
			p.note(peer, err)
		}
		return nil, err
	})
	return err
}
