package cluster

import (
	"errors"
	"maps"
	"net"
	"sync"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// Health is how a node has fared lately.
type Health int

// The healths, best first.
const (
	Healthy Health = iota
	Suspect
	// Trying a Stalled node is likely to cost a whole timeout.
	Stalled
)

const (
	suspectFor = 5 * time.Second
	stalledFor = 4 * wire.PeerStall
)

// faults remembers failures by URL, since a name that has moved may lead to a good node.
type faults struct {
	mu    sync.Mutex
	byURL map[string]fault
}

type fault struct{ suspectUntil, stalledUntil time.Time }

func (f fault) health() Health {
	switch now := time.Now(); {
	case now.Before(f.stalledUntil):
		return Stalled
	case now.Before(f.suspectUntil):
		return Suspect
	default:
		return Healthy
	}
}

func (f *faults) health(node wire.Member) Health {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known, failed := f.byURL[node.URL]; failed {
		return known.health()
	}
	return Healthy
}

func (f *faults) note(node wire.Member, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.byURL[node.URL]
	if isStall(err) {
		known.stalledUntil = time.Now().Add(stalledFor)
	} else {
		known.suspectUntil = time.Now().Add(suspectFor)
	}
	if f.byURL == nil {
		f.byURL = map[string]fault{}
	}
	f.byURL[node.URL] = known
}

func (f *faults) forgetOld() {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byURL, func(_ string, known fault) bool { return known.health() == Healthy })
}

func isStall(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

// ReportFault sends a node to the back of every line for a while, after a failed transfer.
// A transfer that broke off after some progress, with no stall, says nothing against the node: daemons close responses
// that a slow reader leaves unread. The result says whether the fault counted.
func (c *Cluster) ReportFault(node wire.Member, err error, progressed bool) bool {
	if progressed && !isStall(err) {
		return false
	}
	if c.faults.health(node) == Healthy {
		c.Log.Warn("avoiding a Shuffleboard node for now", "node", node.Name, "cause", err)
		c.startRefresh()
	}
	c.faults.note(node, err)
	return true
}

// ReportAnswer says that a node is there.
func (c *Cluster) ReportAnswer(node wire.Member) { c.absences.end(node.Name) }

// ReportRecovery says that a node has seen a transfer through.
func (c *Cluster) ReportRecovery(node wire.Member) {
	c.faults.mu.Lock()
	defer c.faults.mu.Unlock()
	delete(c.faults.byURL, node.URL)
}
