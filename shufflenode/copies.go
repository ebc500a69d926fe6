package shufflenode

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/wire"
)

// After a timeout, this many of the remaining candidates are probed at once and the rest are given up.
const probedAfterTimeout = 16

// sendCopies stores a segment on up to wanted of the candidates at once, going down the list as they fail.
// It returns those that have it, in the list's order, and the errors of those that were tried in vain.
func (n *Node) sendCopies(
	ctx context.Context, header wire.Upload, source *growingStream, candidates []wire.Member, wanted int,
) (holders []string, failures []error) {
	for len(holders) < wanted && len(candidates) > 0 && ctx.Err() == nil {
		turn := candidates[:min(len(candidates), wanted-len(holders))]
		candidates = candidates[len(turn):]
		errs := callEach(turn, func(peer wire.Member) error { return n.sendCopy(ctx, peer, header, source) })
		for i, err := range errs {
			if err == nil {
				holders = append(holders, turn[i].Name)
			} else if failures = append(failures, err); !anotherPeerMayHelp(err, source) {
				candidates = nil
			}
		}
		if slices.ContainsFunc(errs, isTimeout) {
			candidates = n.peers.responsive(candidates[:min(len(candidates), probedAfterTimeout)])
		}
	}
	return holders, failures
}

func callEach(peers []wire.Member, call func(wire.Member) error) []error {
	errs := make([]error, len(peers))
	var calls sync.WaitGroup
	for i, peer := range peers {
		calls.Go(func() { errs[i] = call(peer) })
	}
	calls.Wait()
	return errs
}

func anyRefusal(failures []error, code wire.Code) bool {
	return slices.ContainsFunc(failures, func(err error) bool { return wire.CodeOf(err) == code })
}

func anotherPeerMayHelp(err error, source *growingStream) bool {
	aboutSegment := []wire.Code{wire.AppEnded, wire.ShuffleRemoved, wire.Conflict}
	return !slices.Contains(aboutSegment, wire.CodeOf(err)) && !source.damaged.Load()
}

func (n *Node) sendCopy(ctx context.Context, peer wire.Member, header wire.Upload, source *growingStream) error {
	if err := n.peers.probeIfSuspect(peer); err != nil {
		return err
	}
	err := n.upload(ctx, peer, header, source)
	if isBrokenConnection(err) && ctx.Err() == nil {
		// Connections kept from before a peer's restart fail only when they are used.
		n.client.Close()
		err = n.upload(ctx, peer, header, source)
	}
	if code := wire.CodeOf(err); source.stored && (code == wire.Corrupt || code == wire.Invalid) {
		source.damaged.Store(true)
	}
	// One tenant's quota must not steer the copies of others.
	saysHowPeerIs := ctx.Err() == nil && anotherPeerMayHelp(err, source) && wire.CodeOf(err) != wire.OverQuota
	if saysHowPeerIs && n.peers.note(peer, err) {
		n.log.V(logLevelOf(err)).Info("sending copies elsewhere", "peer", peer.Name, "cause", err.Error())
	}
	return err
}

func (n *Node) upload(ctx context.Context, peer wire.Member, header wire.Upload, source *growingStream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	commit, err := n.client.Upload(ctx, peer.URL, header, source.reader(ctx))
	// Pod addresses are reused, and a copy counts only where the reader will look for it.
	if err == nil && !slices.Equal(commit.Holders, []string{peer.Name}) {
		return wire.Refuse(wire.Internal, "%q answers at the address of %s", commit.Holders, peer.Name)
	}
	return err
}

// logLevelOf keeps a peer that is full or busy, which fails again after each probe, out of the usual log.
func logLevelOf(err error) int {
	if code := wire.CodeOf(err); code == wire.NoRoom || code == wire.Busy {
		return 1
	}
	return 0
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

func isBrokenConnection(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	return err != nil && wire.CodeOf(err) == "" && !isTimeout(err) && (!ok || operation.Op != "dial")
}
