package shufflenode

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"shuffleboard.dev/shuffleboard/shufflenode/fair"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	heartbeatEvery = 5 * time.Second
	maxCopyRounds  = 8
)

// takeSegment stores a map task's output, and answers once the other copies are whole too.
func (n *Node) takeSegment(w http.ResponseWriter, r *http.Request) (any, error) {
	params := params{request: r}
	header := params.upload(n.name)
	// Copies are exempt: a segment that is stored must stay repairable.
	if header.Partitions > wire.MaxPartitions {
		params.check(fmt.Errorf("a segment has at most %d partitions, not %d", wire.MaxPartitions, header.Partitions))
	}
	if params.err != nil {
		return nil, params.err
	}
	if n.peers.traitsOf(n.name).Leaving && !header.LastResort {
		return nil, wire.Refuse(wire.Unavailable, "the node is leaving the cluster")
	}
	upload, finish, err := n.begin(r.Context(), n.limits.uploads, header)
	if err != nil {
		return nil, err
	}
	defer finish()

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	source := newGrowingStream(upload)
	var holders []string
	var copyErr error
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		holders, copyErr = n.makeCopies(ctx, header, source)
	}()

	size, err := n.receive(w, r, header, upload, source.grow)
	if err != nil {
		cancel()
		<-copied
		return nil, err
	}
	// Peers see the end of the stream only now, so they never keep what this node refused.
	source.finish()
	awaitWithHeartbeat(w, copied)
	if wire.CodeOf(copyErr) == wire.Conflict {
		upload.Revoke()
	}
	return wire.Commit{Holders: holders, Copies: n.copies, Bytes: size}, copyErr
}

// makeCopies returns the holders of a new segment, this node first. It tries again when a peer was only busy,
// or grew tired of a slow writer, so that overload costs time and not copies.
func (n *Node) makeCopies(ctx context.Context, header wire.Upload, source *growingStream) ([]string, error) {
	holders := []string{n.name}
	for round := 0; round < maxCopyRounds && len(holders) < n.copies; round++ {
		candidates := n.peers.candidates(header.AppID, n.name, holders)
		added, failures := n.sendCopies(ctx, header, source, candidates, n.copies-len(holders))
		holders = append(holders, added...)
		if anyRefusal(failures, wire.Conflict) {
			return nil, wire.RefuseConflict(header.SegmentID)
		}
		if !anyRefusal(failures, wire.Busy) && !anyRefusal(failures, wire.Interrupted) {
			break
		}
	}
	if ctx.Err() != nil {
		return nil, wire.Refuse(wire.Interrupted, "the client left before the copies were made")
	}
	return holders, nil
}

// takeCopy stores what another node sends.
func (n *Node) takeCopy(w http.ResponseWriter, r *http.Request) (any, error) {
	params := params{request: r}
	header := params.upload(r.URL.Query().Get("origin"))
	if params.err != nil {
		return nil, params.err
	}
	upload, finish, err := n.begin(r.Context(), n.limits.copiesIn, header)
	if err != nil {
		return nil, err
	}
	defer finish()
	size, err := n.receive(w, r, header, upload, func(int) {})
	return wire.Commit{Holders: []string{n.name}, Copies: n.copies, Bytes: size}, err
}

func (n *Node) begin(ctx context.Context, budget *fair.Budget, header wire.Upload) (*store.Upload, func(), error) {
	if n.tier != nil {
		// No room that the tier makes would help an app that is refused.
		if err := n.store.Adopt(header.AppID); err != nil {
			return nil, nil, err
		}
		n.tier.AwaitRoom(ctx, header.Namespace, header.Length)
	}
	release, err := queue(ctx, budget, header.Namespace, 1, "uploads")
	if err != nil {
		return nil, nil, err
	}
	// Counted before the test, so that an evacuation sees every upload that it did not stop.
	n.uploads.Add(1)
	done := func() { n.uploads.Add(-1); release() }
	if n.exiting.Load() {
		done()
		return nil, nil, wire.Refuse(wire.Unavailable, "the node is stopping, and its disks go with it")
	}
	upload, err := n.store.Begin(header)
	if err != nil {
		done()
		return nil, nil, n.softenLackOfRoom(err, header.Namespace, header.Length)
	}
	return upload, func() { upload.Close(); done() }, nil
}

// receive writes the request's body to the upload and commits it.
func (n *Node) receive(w http.ResponseWriter, r *http.Request, header wire.Upload, upload *store.Upload, written func(bytes int)) (int64, error) {
	var received int64
	size, err := writeBody(w, r, upload, func(bytes int) { received += int64(bytes); written(bytes) })
	if err != nil {
		// With no length given, each retry asks for more room than the last one got.
		return 0, n.softenLackOfRoom(err, header.Namespace, max(header.Length, received+received/2)+bufferSize)
	}
	return size, n.refuseOtherUpload(header.SegmentID, upload)
}

func writeBody(w http.ResponseWriter, r *http.Request, upload *store.Upload, written func(bytes int)) (int64, error) {
	buffer := buffers.Get().(*buffer)
	defer buffers.Put(buffer)
	body := patientBody{r.Body, http.NewResponseController(w)}
	for {
		// Whole buffers make for few, page-aligned writes.
		filled, readErr := io.ReadFull(body, buffer[:])
		if wire.CodeOf(readErr) != "" {
			return 0, readErr
		}
		if _, err := upload.Write(buffer[:filled]); err != nil {
			return 0, err
		}
		written(filled)
		if readErr != nil {
			return upload.Commit()
		}
	}
}

// awaitWithHeartbeat lets a client tell a long copy from a node that hangs.
func awaitWithHeartbeat(w http.ResponseWriter, done <-chan struct{}) {
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for {
		select {
		case <-done:
			return
		case <-heartbeat.C:
			extendWrite(w)
			w.WriteHeader(http.StatusProcessing)
		}
	}
}
