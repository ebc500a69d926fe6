package tier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

// maxObjectBytes ends a pack of large segments early, so that their room comes free step by step.
const maxObjectBytes = 1 << 30

// Ask has segments uploaded soon, for a peer. It returns those that this node cannot upload.
func (t *Tier) Ask(id wire.ShuffleID, attempts []int64) (declined []int64) {
	sound := map[int64]bool{}
	if t.works() && t.Problem() == "" {
		_ = t.node.Store.Inventory(id).Each(func(held wire.HeldSegment) { sound[held.Attempt] = held.Health == wire.Sound })
	}
	// What the node has uploaded and shed since the peer last looked is not declined: the peer will find it.
	found, _ := t.catalog.locate(id, attempts, time.Now().Add(-seenWithin))
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, attempt := range attempts {
		if found[i].Object != nil {
			continue
		}
		if !sound[attempt] {
			declined = append(declined, attempt)
			continue
		}
		if t.asked[id] == nil {
			t.asked[id] = map[int64]bool{}
		}
		t.asked[id][attempt] = true
	}
	return declined
}

func (t *Tier) takeAsked() map[wire.ShuffleID]map[int64]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	asked := t.asked
	t.asked = map[wire.ShuffleID]map[int64]bool{}
	return asked
}

// offload takes a step toward having segments of one origin in the bucket, and says whether it uploaded a pack.
// Each segment has one uploader, so that it goes up once: its origin, or else the first of its other holders that can.
func (t *Tier) offload(ctx context.Context, id wire.ShuffleID, origin string, attempts []int64, asked map[int64]bool) (bool, error) {
	attempts, err := t.notInBucket(ctx, id, origin, attempts)
	if err != nil {
		return false, err
	}
	if origin != t.node.Name {
		var mine, others []int64
		for _, attempt := range attempts {
			if asked[attempt] {
				mine = append(mine, attempt)
			} else if len(others) < wire.MaxReadAttempts {
				others = append(others, attempt)
			}
		}
		// Their uploader may have finished between the first look and its answer.
		if attempts, err = t.notInBucket(ctx, id, origin, append(mine, t.delegate(ctx, id, origin, others)...)); err != nil {
			return false, err
		}
	}
	if len(attempts) == 0 {
		return false, nil
	}
	return true, t.upload(ctx, id, attempts)
}

func (t *Tier) notInBucket(ctx context.Context, id wire.ShuffleID, origin string, attempts []int64) ([]int64, error) {
	if len(attempts) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	err := t.list(ctx, id, originPrefix(origin))
	if err == nil {
		err = t.openAll(ctx, t.catalog.unopened(id, originPrefix(origin), attempts))
	}
	_, absent := t.catalog.locate(id, attempts, time.Time{})
	return absent, err
}

// delegate asks the uploader of each segment, and returns those that fall to this node.
func (t *Tier) delegate(ctx context.Context, id wire.ShuffleID, origin string, attempts []int64) (mine []int64) {
	members := t.node.Members()
	if attempts = t.askPeer(ctx, members, origin, id, attempts); len(attempts) == 0 {
		return nil
	}
	holders := survey.Search(ctx, t.node.Client, members, id).Holders
	byUploader := map[string][]int64{}
	for _, attempt := range attempts {
		uploader := t.node.Name
		if others := slices.DeleteFunc(holders[attempt], func(name string) bool { return name == origin }); len(others) > 0 {
			uploader = min(uploader, others[0])
		}
		byUploader[uploader] = append(byUploader[uploader], attempt)
	}
	for uploader, theirs := range byUploader {
		mine = append(mine, t.askPeer(ctx, members, uploader, id, theirs)...)
	}
	return mine
}

// askPeer returns the attempts that the member will not upload. That is all of them if it is this node, or does not answer.
func (t *Tier) askPeer(ctx context.Context, members []wire.Member, name string, id wire.ShuffleID, attempts []int64) []int64 {
	at := slices.IndexFunc(members, func(member wire.Member) bool { return member.Name == name })
	if at < 0 || name == t.node.Name || len(attempts) == 0 {
		return attempts
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout/2)
	defer cancel()
	declined, err := t.node.Client.Offload(ctx, members[at].URL, id, attempts)
	if err != nil {
		return attempts
	}
	return declined
}

// upload makes one object of the first of the segments. It counts only once it has been read back.
func (t *Tier) upload(ctx context.Context, id wire.ShuffleID, attempts []int64) error {
	batch := t.node.Store.NewBatch(id)
	defer batch.Release()
	for _, attempt := range slices.Sorted(slices.Values(attempts)) {
		if batch.Add(attempt); batch.Full() || batch.Bytes() >= maxObjectBytes {
			break
		}
	}
	if len(batch.Members()) == 0 {
		return nil
	}
	key := newKey(id, batch.Members(), batch.Size())
	if key.size > bucket.PartSize {
		markCtx, cancel := context.WithTimeout(ctx, choreTimeout)
		defer cancel()
		if err := t.put(markCtx, key.marker().String(), []byte("upload under way")); err != nil {
			return t.note(err)
		}
		// If this fails, the marker stays for the sweep.
		defer func() { _ = t.remove(ctx, key.marker()) }()
	}
	if err := t.bucket.Put(ctx, key.String(), key.size, batch.WritePack); err != nil {
		if t.node.Store.IsOver(key.newestSegment()) {
			return nil // The cleanup has cut it short.
		}
		return t.note(err)
	}
	pack, err := t.open(ctx, key)
	if err == nil && !slices.Equal(pack.Members, batch.Members()) {
		err = fmt.Errorf("%w: the object is not what was written", segment.ErrCorrupt)
	}
	if err == nil {
		t.catalog.add(key, pack, markListed)
	} else if errors.Is(err, segment.ErrCorrupt) {
		// After any other failure it stays: a holder may have read it back by now, and dropped its copy.
		return cmp.Or(t.remove(ctx, key), err)
	}
	return err
}
