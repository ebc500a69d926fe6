package shufflenode

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/wire"
)

// sendCopies stores a segment on up to wanted of the candidates at once, going down the list as they fail.
// It returns those that have it, in the list's order, and the errors of those that were tried in vain.
func (n *Node) sendCopies(
	ctx context.Context, header wire.Upload, source *growingStream, candidates []wire.Member, wanted int,
) (holders []string, failures []error) {
	turns := make(chan int, len(candidates))
	for i := range candidates {
		turns <- i
	}
	close(turns)

	holders, failures = make([]string, len(candidates)), make([]error, len(candidates))
	var senders sync.WaitGroup
	for range wanted {
		senders.Go(func() {
			for i := range turns {
				if failures[i] = n.sendCopy(ctx, candidates[i], header, source); failures[i] == nil {
					holders[i] = candidates[i].Name
				}
				if ctx.Err() != nil || !anotherPeerMayHelp(failures[i], source) {
					return
				}
			}
		})
	}
	senders.Wait()
	return slices.DeleteFunc(holders, func(name string) bool { return name == "" }),
		slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

func anyRefusal(failures []error, code wire.Code) bool {
	return slices.ContainsFunc(failures, func(err error) bool { return wire.CodeOf(err) == code })
}

func anotherPeerMayHelp(err error, source *growingStream) bool {
	code := wire.CodeOf(err)
	return err != nil && code != wire.AppEnded && code != wire.ShuffleRemoved && !source.damaged.Load()
}

func (n *Node) sendCopy(ctx context.Context, peer wire.Member, header wire.Upload, source *growingStream) error {
	if err := n.peers.probeIfSuspect(ctx, peer); err != nil {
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
	saysHowPeerIs := ctx.Err() == nil && (err == nil || anotherPeerMayHelp(err, source))
	if saysHowPeerIs && n.peers.note(peer, err) {
		n.log.Info("sending copies elsewhere", "peer", peer.Name, "cause", err.Error())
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

func isBrokenConnection(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && !netErr.Timeout()
}
