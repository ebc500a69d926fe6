package shufflenode

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

// SurveyWhileFirst does the operator's survey in a cluster that has no operator, until the context ends.
// Every node calls it, and the first member that is up does the work. Two at once do no harm.
func (n *Node) SurveyWhileFirst(ctx context.Context, every time.Duration) {
	ctx = logr.NewContext(ctx, n.log)
	var surveyor *survey.Surveyor
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		members := n.peers.all()
		if !n.isFirstUp(ctx, members) {
			surveyor = nil
			continue
		}
		if surveyor == nil {
			surveyor = survey.New(n.client, nil)
		}
		surveyor.Run(ctx, members, n.copies)
	}
}

func (n *Node) isFirstUp(ctx context.Context, members []wire.Member) bool {
	for _, member := range members {
		if member.Name == n.name {
			return true
		}
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		err := n.client.Ready(probe, member.URL)
		cancel()
		if err == nil {
			break
		}
	}
	return false
}
