package shufflenode

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

const evacuationSurveyEvery = 500 * time.Millisecond

// SurveyWhileFirst does the operator's survey in a cluster that has no operator, until the context ends.
// Every node calls it, and the first member that is up does the work. Two at once do no harm.
func (n *Node) SurveyWhileFirst(ctx context.Context, every, repairAfter time.Duration) {
	ctx = logr.NewContext(ctx, n.log)
	var surveyor *survey.Surveyor
	for pause(ctx, every) {
		members := n.peers.all()
		if !n.isFirstUp(ctx, members) {
			surveyor = nil
			continue
		}
		if surveyor == nil {
			surveyor = survey.New(n.client, nil)
			surveyor.RepairAfter = repairAfter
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

// evacuate takes no more data, and returns once all that the node holds is safe on others. It runs its own surveys,
// because the operator may be down too. The end of the pod's grace period is its deadline.
func (n *Node) evacuate(ctx context.Context) {
	n.exiting.Store(true)
	n.log.Info("moving this node's data to others before it stops")
	surveyor := survey.New(n.client, nil)
	isEvacuated := func(node survey.Node) bool { return node.Name == n.name && node.State == wire.Evacuated }
	for !n.abandoned.Load() && !slices.ContainsFunc(surveyor.Evacuate(ctx, n.membersAndSelf(), n.copies).Nodes, isEvacuated) {
		pause(ctx, evacuationSurveyEvery)
	}
}

// pause waits, and says whether the context is still live.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
