package survey

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// DefaultRepairAfter is longer than a daemon takes to restart.
	DefaultRepairAfter = time.Minute

	parallelCalls = 64
	callTimeout   = 3 * time.Second
)

// PodLookup says whether a driver's pod still runs. A pod that is deleted, replaced or finished does not.
type PodLookup func(ctx context.Context, namespace, name, uid string) (running bool, err error)

// Surveyor surveys one cluster, again and again. It is not safe for concurrent use.
type Surveyor struct {
	// RepairAfter is how long the copies on a node that does not answer still count.
	RepairAfter time.Duration
	// Advice, unless it is nil, goes to every node that does not have it yet.
	Advice wire.Advice

	client *wire.Client
	pods   PodLookup
	now    func() time.Time

	firstRun time.Time
	// quorumSince is when most nodes began to answer without a break.
	quorumSince time.Time
	lastAnswers map[string]*answer
	// heardAt is each live app's last renewal on any node. Nodes forget it when they restart.
	heardAt map[wire.AppID]time.Time
	// short holds the segments that had too few copies last time.
	short map[wire.SegmentID]struct{}
}

// New makes a Surveyor. Outside Kubernetes, pods is nil.
func New(client *wire.Client, pods PodLookup) *Surveyor {
	return &Surveyor{
		RepairAfter: DefaultRepairAfter, client: client, pods: pods, now: time.Now, lastAnswers: map[string]*answer{},
	}
}

// answer is one member's summary, or the reason why there is none.
type answer struct {
	wire.Member
	summary wire.Summary
	err     error
	at      time.Time
}

func (a *answer) leaving() bool { return a.summary.State == wire.Leaving || a.State == wire.Leaving }

// Run asks every member what it holds, ends the apps that are over, orders the copies that are lacking, and reports.
// The members should include those that are restarting, with an empty URL if they have none.
func (s *Surveyor) Run(ctx context.Context, members []wire.Member, copies int) Report {
	answers := s.ask(ctx, members)
	apps := s.endFinished(ctx, answers, gatherApps(answers))
	absent, unknown := s.recall(answers)
	addAbsent(apps, absent)

	plan := newPlan(answers, slices.Concat(absent, unknown), copies, s.short)
	plan.repairLosses = len(unknown) == 0
	report := plan.report(apps)
	s.short = plan.short
	s.order(ctx, plan, func(node *answer) bool { return node.summary.CopiesOwed > 0 })
	return report
}

// Evacuate is the part of Run that moves data off leaving nodes. It can run beside another Surveyor.
func (s *Surveyor) Evacuate(ctx context.Context, members []wire.Member, copies int) Report {
	answers := s.ask(ctx, members)
	absent, unknown := s.recall(answers)
	plan := newPlan(answers, slices.Concat(absent, unknown), copies, nil)
	report := plan.report(gatherApps(answers))
	s.order(ctx, plan, func(*answer) bool { return false })
	return report
}

func (s *Surveyor) ask(ctx context.Context, members []wire.Member) []*answer {
	answers := make([]*answer, len(members))
	for i, member := range members {
		answers[i] = &answer{Member: member, at: s.now()}
	}
	slices.SortFunc(answers, func(a, b *answer) int { return strings.Compare(a.Name, b.Name) })
	adviceVersion := s.Advice.Version()
	callEach(ctx, answers, func(ctx context.Context, a *answer) {
		a.summary, a.err = s.summarize(ctx, a.Member)
		if a.err == nil && s.Advice != nil && a.summary.AdviceVersion != adviceVersion {
			if a.summary, a.err = (wire.Summary{}), s.client.Advise(ctx, a.URL, s.Advice); a.err == nil {
				a.summary, a.err = s.summarize(ctx, a.Member)
			}
		}
	})
	return answers
}

func (s *Surveyor) summarize(ctx context.Context, member wire.Member) (wire.Summary, error) {
	if member.URL == "" {
		return wire.Summary{}, fmt.Errorf("node %s has no address", member.Name)
	}
	summary, err := s.client.Summary(ctx, member.URL)
	if err == nil {
		err = checkName(member, summary.Name)
	}
	for _, app := range summary.Apps {
		for _, shuffle := range app.Shuffles {
			if err == nil {
				err = errors.Join(shuffle.Segments.Each(func(wire.HeldSegment) {}), shuffle.Uploaded.Each(func(wire.HeldSegment) {}))
			}
		}
	}
	if err != nil {
		return wire.Summary{}, err
	}
	return summary, nil
}

// checkName guards against a pod address that has passed to another daemon.
func checkName(member wire.Member, answered string) error {
	if answered != member.Name {
		return fmt.Errorf("node %q answers at the address of %s", answered, member.Name)
	}
	return nil
}

// recall gives the last answers of the nodes that may just be restarting. A Surveyor that has only just begun may
// have none from such a node, which is then unknown.
func (s *Surveyor) recall(answers []*answer) (absent, unknown []*answer) {
	if s.firstRun.IsZero() {
		s.firstRun = s.now()
	}
	maps.DeleteFunc(s.lastAnswers, func(_ string, last *answer) bool { return s.now().Sub(last.at) >= s.RepairAfter })
	earlier := maps.Clone(s.lastAnswers)
	for _, node := range answers {
		if node.err == nil {
			s.lastAnswers[node.Name] = node
			delete(earlier, node.Name)
		} else if earlier[node.Name] == nil && s.now().Sub(s.firstRun) < s.RepairAfter {
			unknown = append(unknown, node)
		}
	}
	return slices.Collect(maps.Values(earlier)), unknown
}

// order sends each node its orders. Those with none are told so only if withdraw says so.
func (s *Surveyor) order(ctx context.Context, plan *plan, withdraw func(*answer) bool) {
	nodes := slices.DeleteFunc(slices.Clone(plan.answers), func(node *answer) bool {
		return len(plan.orders[node]) == 0 && !withdraw(node)
	})
	callEach(ctx, nodes, func(ctx context.Context, node *answer) {
		// The next survey repeats whatever does not arrive.
		_ = s.client.Order(ctx, node.URL, wire.Orders{CopiesMade: node.summary.CopiesMade, Orders: plan.orders[node]})
	})
}

// callEach makes one call per item, several at once and each with a deadline.
func callEach[T any](ctx context.Context, items []T, call func(context.Context, T)) {
	var group errgroup.Group
	group.SetLimit(parallelCalls)
	for _, item := range items {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			call(ctx, item)
			return nil
		})
	}
	_ = group.Wait()
}
