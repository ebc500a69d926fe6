package shufflenode

import (
	"context"
	"io"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/wire"
)

// sendCopies stores a segment on up to wanted more nodes at once, going down the placement order as nodes fail.
// It returns those that have it, in that order.
func (n *Node) sendCopies(
	ctx context.Context, header wire.Upload, open func(context.Context) io.Reader, holders []string, wanted int,
) []string {
	if wanted <= 0 {
		return nil
	}
	candidates := slices.DeleteFunc(n.peers.inOrder(header.AppID, header.Origin), func(m wire.Member) bool {
		return slices.Contains(holders, m.Name)
	})
	turns := make(chan int, len(candidates))
	for i := range candidates {
		turns <- i
	}
	close(turns)

	stored := make([]string, len(candidates))
	var senders sync.WaitGroup
	for range wanted {
		senders.Go(func() {
			for i := range turns {
				if ctx.Err() == nil && n.sendCopy(ctx, candidates[i], header, open) == nil {
					stored[i] = candidates[i].Name
					return
				}
			}
		})
	}
	senders.Wait()
	return slices.DeleteFunc(stored, func(name string) bool { return name == "" })
}

func (n *Node) sendCopy(ctx context.Context, peer wire.Member, header wire.Upload, open func(context.Context) io.Reader) error {
	if err := n.peers.probeIfSuspect(ctx, peer); err != nil {
		return err
	}
	sending, cancel := context.WithCancel(ctx)
	defer cancel()
	commit, err := n.client.Upload(sending, peer.URL, header, open(sending))
	// Pod addresses are reused, and a copy counts only where the reader will look for it.
	if err == nil && !slices.Equal(commit.Holders, []string{peer.Name}) {
		err = wire.Refuse(wire.Internal, "%q answers at the address of %s", commit.Holders, peer.Name)
	}
	switch wire.CodeOf(err) {
	case wire.AppEnded, wire.ShuffleRemoved, wire.Conflict, wire.Corrupt:
		// These say nothing against the peer.
	default:
		if ctx.Err() == nil && n.peers.note(peer, err) {
			n.log.Info("sending copies elsewhere", "peer", peer.Name, "cause", err.Error())
		}
	}
	return err
}
