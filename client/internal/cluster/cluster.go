// Package cluster is what a process knows of the daemons, and the calls that must outlast their faults.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	refreshEvery = 10 * time.Second
	// controlTimeout is for small calls, which a healthy node answers at once.
	controlTimeout = 5 * time.Second
	membersToAsk   = 8
)

// Options say how to reach the daemons, and how long to bear with them.
type Options struct {
	wire.Tenant
	// OwnNode is the name of the node that this process runs on, if it is known.
	OwnNode                 string
	RetryTimeout, LostAfter time.Duration
	Log                     *slog.Logger
}

// Cluster is safe for concurrent use.
type Cluster struct {
	Options
	Client *wire.Client

	members   atomic.Pointer[wire.Membership]
	refreshes singleflight.Group
	faults    faults
	absences  absences
	moves     moves
	warnedAt  atomic.Int64

	life context.Context
	end  context.CancelFunc
}

// Connect logs in and learns the members. The context bounds only that.
func Connect(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{Options: options}
	c.members.Store(&wire.Membership{})
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	patience := c.NewPatience(options.RetryTimeout)
	for {
		err := c.connect(ctx)
		if err == nil {
			go every(c.life, refreshEvery, func() { _ = c.Refresh(c.life) })
			return c, nil
		}
		if !mayPass(err) || !patience.pause(ctx) {
			c.Close()
			return nil, fmt.Errorf("cannot connect to Shuffleboard at %s: %w", strings.Join(options.Endpoints, ", "), cmp.Or(context.Cause(ctx), err))
		}
	}
}

func (c *Cluster) connect(ctx context.Context) (err error) {
	if c.Client == nil {
		if c.Client, err = wire.Connect(ctx, c.Tenant); err != nil {
			return err
		}
	}
	return c.Refresh(ctx)
}

// mayPass tells an outage from a mistake in the settings, for which waiting is no cure.
func mayPass(err error) bool {
	if wire.CodeOf(err) != "" {
		return !IsFinal(err)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, inTransport := errors.AsType[*url.Error](err)
	return (inTransport || isStall(err) || errors.Is(err, errNoMembers)) && !untrusted && !notTLS
}

// Close stops the work in the background.
func (c *Cluster) Close() {
	c.end()
	if c.Client != nil {
		c.Client.Close()
	}
}

func every(ctx context.Context, period time.Duration, work func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}

// View is the members as a node last listed them, and how each has fared since.
func (c *Cluster) View() View {
	return View{Members: c.members.Load().Members, OwnNode: c.OwnNode, Health: c.faults.health}
}

// Refresh asks for the members again, and waits a while for the answer. Callers share a question.
func (c *Cluster) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*controlTimeout)
	defer cancel()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case result := <-c.startRefresh():
		return result.Err
	}
}

func (c *Cluster) startRefresh() <-chan singleflight.Result {
	return c.refreshes.DoChan("", func() (any, error) {
		c.faults.forgetOld()
		var failures []error
		for _, source := range c.sources() {
			err := c.control(c.life, source, controlTimeout, func(ctx context.Context) error { return c.askForMembers(ctx, source) })
			if err == nil {
				return nil, nil
			}
			failures = append(failures, err)
		}
		return nil, errors.Join(failures...)
	})
}

// sources are the endpoints, which have no name, and then a few members.
func (c *Cluster) sources() []wire.Member {
	view := c.View()
	known := slices.DeleteFunc(slices.Clone(view.Members), func(m wire.Member) bool { return slices.Contains(c.Endpoints, m.URL) })
	rand.Shuffle(len(known), func(i, j int) { known[i], known[j] = known[j], known[i] })
	var sources []wire.Member
	for _, endpoint := range c.Endpoints {
		sources = append(sources, wire.Member{URL: endpoint})
	}
	return view.suspectsLast(append(sources, view.suspectsLast(known)[:min(len(known), membersToAsk)]...))
}

var errNoMembers = errors.New("it knows of no members")

func (c *Cluster) askForMembers(ctx context.Context, source wire.Member) error {
	answer, err := c.Client.Members(ctx, source.URL)
	switch {
	case err != nil:
		return err
	case source.Name != "" && source.Name != answer.Self:
		// The new owner of the address may belong to another cluster.
		return fmt.Errorf("%s now belongs to node %q", source.URL, answer.Self)
	case len(answer.Members) == 0:
		return fmt.Errorf("%s: %w", source.URL, errNoMembers)
	}
	slices.SortFunc(answer.Members, func(a, b wire.Member) int { return strings.Compare(a.Name, b.Name) })
	c.members.Store(&answer)
	return nil
}

// control makes a small call, and remembers a fault of the node.
func (c *Cluster) control(ctx context.Context, node wire.Member, timeout time.Duration, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := call(limited)
	if err != nil && !IsFinal(err) && wire.CodeOf(err) != wire.Busy && ctx.Err() == nil {
		c.faults.note(node, err)
	}
	return err
}

// IsFinal says whether every node would refuse in the same way, now and later.
func IsFinal(err error) bool {
	switch wire.CodeOf(err) {
	case wire.Invalid, wire.UnknownCall, wire.Conflict, wire.AppEnded, wire.ShuffleRemoved, wire.Unauthenticated, wire.Forbidden:
		return true
	default:
		return false
	}
}
