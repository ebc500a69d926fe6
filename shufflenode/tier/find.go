package tier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/shufflenode/store"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// findTimeout leaves a search time for its peers as well.
	findTimeout    = 5 * time.Second
	opensAtOnce    = 16
	searchesAtOnce = 8
	// tailGuess covers the end of most packs in one request.
	tailGuess = 128 << 10
)

// Find looks for segments, in the bucket itself if the node does not know them. After an error, those not found may yet be there.
func (t *Tier) Find(ctx context.Context, id wire.ShuffleID, attempts []int64) ([]Location, error) {
	asked := time.Now()
	found, unknown := t.catalog.locate(id, attempts, time.Time{})
	if len(unknown) == 0 {
		return found, nil
	}
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	var shared *shelf
	t.catalog.with(id, func(s *shelf) { shared = s })
	if err := shared.searching.Acquire(ctx, 1); err != nil {
		return found, err
	}
	if err := t.searches.Acquire(ctx, id.Namespace, 1); err != nil {
		shared.searching.Release(1)
		return found, err
	}
	// A long search goes on without its caller, so that the next one finds it done.
	done := make(chan error, 1)
	go func() {
		defer shared.searching.Release(1)
		defer t.searches.Release(id.Namespace, 1)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
		defer cancel()
		done <- t.search(ctx, id, shared, unknown, asked)
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	found, _ = t.catalog.locate(id, attempts, time.Time{})
	return found, err
}

// search opens the objects that may hold the attempts. It lists the shuffle if need be, and nobody has since they were asked for.
func (t *Tier) search(ctx context.Context, id wire.ShuffleID, shared *shelf, attempts []int64, asked time.Time) error {
	stillUnknown := func() []int64 {
		_, attempts = t.catalog.locate(id, attempts, time.Time{})
		return attempts
	}
	err := t.openAll(ctx, t.catalog.unopened(id, "", stillUnknown()))
	if err != nil || len(stillUnknown()) == 0 || !shared.searchedAt.Before(asked) {
		return err
	}
	began := time.Now()
	if err := t.list(ctx, id, ""); err != nil {
		return err
	}
	shared.searchedAt = began
	return t.openAll(ctx, t.catalog.unopened(id, "", stillUnknown()))
}

// Contradicts says whether the node knows the segment to be in the bucket with other chunks.
func (t *Tier) Contradicts(id wire.SegmentID, digest uint64) bool {
	found, _ := t.catalog.locate(id.ShuffleID, []int64{id.Attempt}, time.Time{})
	return found[0].Object != nil && found[0].Object.Pack.Members[found[0].Member].Digest != digest
}

// Uploaded lists the segments that the node knows to be in the bucket, for the shuffles that match.
func (t *Tier) Uploaded(match func(wire.ShuffleID) bool) map[wire.ShuffleID]wire.Inventory {
	return t.catalog.inventories(match)
}

// list brings the catalog up to date on those objects of a shuffle whose names have the prefix.
func (t *Tier) list(ctx context.Context, id wire.ShuffleID, prefix string) error {
	began := time.Now()
	err := t.bucket.List(ctx, shufflePrefix(id)+prefix, func(text string, size int64) {
		if key, ok := parseKey(text); ok && key.shuffle == id && key.size == size && !key.isMarker() {
			t.catalog.add(key, nil, markListed)
		}
	})
	if err == nil {
		t.catalog.forgetUnlisted(id, prefix, began)
	}
	return t.note(err)
}

func markListed(object *Object) { object.listedAt = time.Now() }

func (t *Tier) openAll(ctx context.Context, keys []key) error {
	var group errgroup.Group
	group.SetLimit(opensAtOnce)
	for _, key := range keys {
		group.Go(func() error {
			pack, err := t.open(ctx, key)
			switch {
			case err == nil:
				t.catalog.add(key, pack, markListed)
				// An app that cannot be adopted has ended, and its objects go anyway.
				_ = t.node.Store.Adopt(key.shuffle.AppID)
			case errors.Is(err, segment.ErrCorrupt), errors.Is(err, segment.ErrNewerVersion):
				t.node.Log.Error(err, "could not open an object; its segments count as lost", "key", key.String())
				t.catalog.add(key, nil, func(object *Object) { object.broken = true })
			case !errors.Is(err, bucket.ErrGone):
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// open reads a pack's list of members from the bucket itself.
func (t *Tier) open(ctx context.Context, key key) (*segment.Pack, error) {
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	var tail bytes.Buffer
	tailAt := max(0, key.size-tailGuess)
	if err := t.download(ctx, key, tailAt, key.size-tailAt, &tail); err != nil {
		return nil, err
	}
	pack, err := segment.OpenPack(readerAt(func(buffer []byte, offset int64) error {
		if offset < tailAt {
			return t.download(ctx, key, offset, int64(len(buffer)), &filler{buffer})
		}
		copy(buffer, tail.Bytes()[offset-tailAt:])
		return nil
	}), key.size)
	if err == nil && (!store.BelongsTo(key.shuffle, pack.Members[0].Identity) ||
		slices.ContainsFunc(pack.Members, func(m segment.Member) bool { return m.Attempt > key.newest })) {
		return nil, fmt.Errorf("%w: the object holds other segments than its key says", segment.ErrCorrupt)
	}
	return pack, err
}
