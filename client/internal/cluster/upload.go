package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"shuffleboard.dev/shuffleboard/client/internal/blocks"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// A few slow failures can use up the time while good nodes are still untried. So many still get a try.
	maxLateTries = 16
	warnEvery    = time.Minute
)

// Stored describes a committed segment.
type Stored struct {
	blocks.Outcome
	Holders []string
}

// localError is a fault of this process, which no other node can make up for.
type localError struct{ error }

// Store uploads a segment to whichever node takes it. Each body must have the same bytes.
func (c *Cluster) Store(ctx context.Context, header wire.Upload, newBody func() *blocks.Body) (Stored, error) {
	patience := c.NewPatience(c.RetryTimeout)
	lateTries := maxLateTries
	for more := true; more; more = patience.AwaitNextRound(ctx) {
		servingNodeIsBusy := false
		for _, node := range c.View().UploadOrder(int64(header.MapIndex)) {
			if header.LastResort = node.State != wire.Serving; header.LastResort && servingNodeIsBusy {
				continue
			}
			if patience.isExhausted() {
				if patience.Causes[node.Name] != nil || lateTries == 0 {
					continue
				}
				lateTries--
			}
			stored, err := c.storeOn(ctx, node, header, newBody())
			if wire.CodeOf(err) == wire.Unauthenticated {
				// The client has logged in again, but could not repeat the body.
				stored, err = c.storeOn(ctx, node, header, newBody())
			}
			switch local, isLocal := errors.AsType[localError](err); {
			case err == nil:
				return stored, nil
			case ctx.Err() != nil:
				return Stored{}, context.Cause(ctx)
			case isLocal:
				return Stored{}, local.error
			case IsFinal(err):
				return Stored{}, fmt.Errorf("node %s refused it: %w", node.Name, err)
			case wire.CodeOf(err) == wire.Busy:
				if err := patience.NoteBusy(err); err != nil {
					return Stored{}, err
				}
				servingNodeIsBusy = servingNodeIsBusy || !header.LastResort
			default:
				c.ReportFault(node, err, false)
				patience.Note(node, err)
			}
		}
	}
	if ctx.Err() != nil {
		return Stored{}, context.Cause(ctx)
	}
	var causes []error
	for _, name := range slices.Sorted(maps.Keys(patience.Causes)) {
		causes = append(causes, patience.Causes[name])
	}
	return Stored{}, fmt.Errorf("no node took it within the RetryTimeout of %v: %w", c.RetryTimeout, errors.Join(causes...))
}

func (c *Cluster) storeOn(ctx context.Context, node wire.Member, header wire.Upload, body *blocks.Body) (Stored, error) {
	commit, err := c.Client.Upload(ctx, node.URL, header, body)
	outcome, bodyErr := body.Stop()
	switch {
	case bodyErr != nil:
		return Stored{}, localError{bodyErr}
	case err != nil:
		return Stored{}, err
	case len(commit.Holders) == 0:
		return Stored{}, errors.New("its answer names no holder")
	case len(commit.Holders) < commit.Copies:
		c.warnOfFewCopies(commit)
	}
	return Stored{outcome, commit.Holders}, nil
}

func (c *Cluster) warnOfFewCopies(commit wire.Commit) {
	last, now := c.warnedAt.Load(), time.Now().UnixNano()
	if time.Duration(now-last) > warnEvery && c.warnedAt.CompareAndSwap(last, now) {
		c.Log.Warn("too few Shuffleboard nodes could take a map's output, so losing one may mean running the map again",
			"holders", commit.Holders, "copiesWanted", commit.Copies)
	}
}
