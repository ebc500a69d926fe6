package shufflenode

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/shufflenode/tier"
	"shuffleboard.dev/shuffleboard/wire"
)

const maxAssignmentSize = tier.MaxAssigned * 256

var errNoBucket = wire.Refuse(wire.Invalid, "the node has no object store")

func (n *Node) openTier(config *tier.Config) (err error) {
	if config != nil {
		n.tier, err = tier.New(*config, tier.Node{
			Name: n.name, Store: n.store, Client: n.client, Log: n.log, Members: n.membersAndSelf,
			Leaving: func() bool { return n.peers.traitsOf(n.name).Leaving || n.exiting.Load() },
			Leads:   func(ctx context.Context) bool { return n.isFirstUp(ctx, n.peers.all()) },
		})
	}
	return err
}

func (n *Node) offload(w http.ResponseWriter, r *http.Request) (any, error) {
	params := params{request: r}
	id := params.shuffle()
	var asked wire.Offload
	if params.message(w, maxSearchSize, &asked); params.err != nil || n.tier == nil {
		return asked, params.err
	}
	return wire.Offload{Attempts: n.tier.Ask(id, asked.Attempts)}, nil
}

func (n *Node) readObject(w http.ResponseWriter, r *http.Request) {
	params := params{request: r}
	id, offset, length := params.shuffle(), params.query("offset", 63), params.query("length", 23)
	if n.tier == nil {
		params.check(errNoBucket)
	}
	if params.err != nil {
		refuse(w, r, params.err)
		return
	}
	body := &lateBody{w: w, length: length}
	if err := n.tier.ReadObject(r.Context(), id, r.PathValue("name"), offset, length, body); err != nil && body.begun {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		refuse(w, r, err)
	}
}

// lateBody leaves room for a refusal until its first byte.
type lateBody struct {
	w      http.ResponseWriter
	length int64
	begun  bool
}

func (b *lateBody) Write(piece []byte) (int, error) {
	if !b.begun {
		b.begun = true
		b.w.Header().Set("Content-Type", "application/octet-stream")
		b.w.Header().Set("Content-Length", strconv.FormatInt(b.length, 10))
	}
	return b.w.Write(piece)
}

func (n *Node) takeObjects(w http.ResponseWriter, r *http.Request) (any, error) {
	params := params{request: r}
	var objects wire.Objects
	if params.message(w, maxAssignmentSize, &objects); params.err != nil || n.tier == nil {
		return nil, cmp.Or(params.err, errNoBucket)
	}
	n.tier.Assign(objects.Keys)
	return nil, nil
}

func (n *Node) emptyBucket(_ http.ResponseWriter, r *http.Request) (any, error) {
	if n.tier == nil {
		return nil, nil
	}
	return nil, n.tier.Empty(r.Context())
}

// softenLackOfRoom turns a refusal for lack of room into one that is worth a retry, if the tier can make the room.
func (n *Node) softenLackOfRoom(err error, namespace string, bytes int64) error {
	if code := wire.CodeOf(err); n.tier == nil || code != wire.NoRoom && code != wire.OverQuota {
		return err
	}
	if n.tier.MakesRoom(namespace, bytes) {
		return wire.Refuse(wire.Busy, "the node is moving data to the object store to make room: %v", err)
	}
	if problem := n.tier.Problem(); problem != "" {
		return wire.Refuse(wire.CodeOf(err), "%v; and the node %s", err, problem)
	}
	return err
}

// refuseOtherUpload undoes a commit if the key is in the bucket with other bytes, which the disks may no longer show.
func (n *Node) refuseOtherUpload(id wire.SegmentID, upload *store.Upload) error {
	if n.tier == nil || !n.tier.Contradicts(id, upload.Digest) {
		return nil
	}
	upload.Revoke()
	return wire.RefuseConflict(id)
}

// addUploaded completes a summary with what the node knows of the bucket.
func (n *Node) addUploaded(summary *wire.Summary) {
	if n.tier == nil {
		return
	}
	summary.ObjectStore = n.tier.State()
	apps := map[wire.AppID]*wire.AppSummary{}
	for i, app := range summary.Apps {
		apps[app.AppID] = &summary.Apps[i]
	}
	for id, uploaded := range n.tier.Uploaded(func(id wire.ShuffleID) bool { return apps[id.AppID] != nil }) {
		app := apps[id.AppID]
		at, held := slices.BinarySearchFunc(app.Shuffles, id.Shuffle, func(s wire.ShuffleSummary, id int32) int { return cmp.Compare(s.ID, id) })
		if !held {
			app.Shuffles = slices.Insert(app.Shuffles, at, wire.ShuffleSummary{ID: id.Shuffle})
		}
		app.Shuffles[at].Uploaded = uploaded
	}
}

// addUploadedHoldings lets the driver repeat a removal that only the bucket still needs.
func (n *Node) addUploadedHoldings(app wire.AppID, holdings *wire.Holdings) {
	if n.tier == nil {
		return
	}
	for id, uploaded := range n.tier.Uploaded(func(id wire.ShuffleID) bool { return id.AppID == app }) {
		oldest := int64(-1)
		_ = uploaded.Each(func(held wire.HeldSegment) {
			if oldest < 0 && !n.store.IsOver(wire.SegmentID{ShuffleID: id, Attempt: held.Attempt}) {
				oldest = held.Attempt
			}
		})
		at := slices.IndexFunc(holdings.Shuffles, func(held wire.HeldShuffle) bool { return held.ID == id.Shuffle })
		if oldest >= 0 && at < 0 {
			holdings.Shuffles = append(holdings.Shuffles, wire.HeldShuffle{ID: id.Shuffle, OldestAttempt: oldest})
		} else if oldest >= 0 {
			holdings.Shuffles[at].OldestAttempt = min(oldest, holdings.Shuffles[at].OldestAttempt)
		}
	}
}
