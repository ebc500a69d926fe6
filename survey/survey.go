package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	parallelCalls = 64
	callTimeout   = 3 * time.Second
)

// PodLookup says whether a driver's pod still runs. A pod that is deleted, replaced or finished does not.
type PodLookup func(ctx context.Context, namespace, name, uid string) (running bool, err error)

// Surveyor surveys one cluster, again and again. It is not safe for concurrent use.
type Surveyor struct {
	client *wire.Client
	pods   PodLookup
	now    func() time.Time

	// quorumSince is when most nodes began to answer without a break.
	quorumSince time.Time
	// short holds the segments that had too few copies last time.
	short map[wire.SegmentID]struct{}
}

// New makes a Surveyor. Outside Kubernetes, pods is nil.
func New(client *wire.Client, pods PodLookup) *Surveyor {
	return &Surveyor{client: client, pods: pods, now: time.Now}
}

// answer is one member's summary, or the reason why there is none.
type answer struct {
	wire.Member
	summary wire.Summary
	err     error
}

// Run asks every member what it holds, ends the apps that are over, and reports the rest.
func (s *Surveyor) Run(ctx context.Context, members []wire.Member, copies int) Report {
	answers := s.ask(ctx, members)
	apps := s.endFinished(ctx, answers, gatherApps(answers))

	var report Report
	for _, a := range answers {
		report.Nodes = append(report.Nodes, Node{
			Name: a.Name, Err: a.err, State: a.summary.State, Segments: a.summary.Segments,
			UsedBytes: a.summary.UsedBytes, CapacityBytes: a.summary.CapacityBytes,
		})
	}
	tally := tally{copies: copies, shortBefore: s.short, short: map[wire.SegmentID]struct{}{}}
	for _, app := range apps {
		report.Apps = append(report.Apps, tally.app(app))
	}
	s.short = tally.short
	return report
}

func (s *Surveyor) ask(ctx context.Context, members []wire.Member) []*answer {
	answers := make([]*answer, len(members))
	for i, member := range members {
		answers[i] = &answer{Member: member}
	}
	slices.SortFunc(answers, func(a, b *answer) int { return strings.Compare(a.Name, b.Name) })
	callEach(ctx, answers, func(ctx context.Context, a *answer) {
		summary, err := s.client.Summary(ctx, a.URL)
		switch {
		case err != nil:
			a.err = err
		case summary.Name != a.Name:
			a.err = fmt.Errorf("node %q answers at the address of %s", summary.Name, a.Name)
		default:
			a.summary = summary
		}
	})
	return answers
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
