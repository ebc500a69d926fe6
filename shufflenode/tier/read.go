package tier

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"shuffleboard.dev/shuffleboard/shufflenode/bucket"
	"shuffleboard.dev/shuffleboard/wire"
)

const avoidFor = 30 * time.Second

// readerAt fills the whole buffer, or fails.
type readerAt func(buffer []byte, offset int64) error

func (fill readerAt) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := fill(buffer, offset); err != nil {
		return 0, err
	}
	return len(buffer), nil
}

// filler writes into a buffer that is large enough. Unlike a bytes.Buffer, it never moves to another.
type filler struct{ rest []byte }

func (f *filler) Write(piece []byte) (int, error) {
	f.rest = f.rest[copy(f.rest, piece):]
	return len(piece), nil
}

// Index reads an object's index pages through this node's cache.
func (t *Tier) Index(ctx context.Context, object *Object) io.ReaderAt {
	return readerAt(func(buffer []byte, offset int64) error {
		return t.cache.read(ctx, object.key, offset, int64(len(buffer)), t.cache.indexStride(), &filler{buffer})
	})
}

// Blocks reads an object's blocks through the cache of its keeper, so that the cluster downloads them once.
func (t *Tier) Blocks(ctx context.Context, object *Object) io.ReaderAt {
	key, keeper := object.key, t.keeper(object.key, nil)
	return readerAt(func(buffer []byte, offset int64) error {
		if keeper.Name != t.node.Name && !t.avoids(keeper.Name) {
			err := t.node.Client.ReadObject(ctx, keeper.URL, key.shuffle, key.name, buffer, offset)
			if err == nil || ctx.Err() != nil {
				return err
			}
			t.avoid(keeper.Name)
		}
		return t.cache.read(ctx, key, offset, int64(len(buffer)), t.cache.stride(key), &filler{buffer})
	})
}

// ReadObject serves a range of an object to a peer.
func (t *Tier) ReadObject(ctx context.Context, shuffle wire.ShuffleID, name string, offset, length int64, to io.Writer) error {
	key, ok := parseKey(shufflePrefix(shuffle) + name)
	if !ok || key.isMarker() || offset > key.size || length > key.size-offset {
		return wire.Refuse(wire.Invalid, "there are no %d bytes at %d of an object named %.200q", length, offset, name)
	}
	return t.cache.read(ctx, key, offset, length, t.cache.stride(key), to)
}

// Servers names the nodes that readers should ask for an object's segments: its keeper, and this one.
func (t *Tier) Servers(object *Object, silent []string) []string {
	return slices.Compact([]string{t.keeper(object.key, silent).Name, t.node.Name})
}

// keeper picks the member that caches an object and reports it to the survey. All nodes with the same members agree.
func (t *Tier) keeper(key key, silent []string) wire.Member {
	best, bestScore, seed := wire.Member{Name: t.node.Name}, uint64(0), xxhash.Sum64String(key.name)
	var hash xxhash.Digest
	for _, member := range t.node.Members() {
		hash.ResetWithSeed(seed)
		_, _ = hash.WriteString(member.Name)
		if score := hash.Sum64(); score >= bestScore && !slices.Contains(silent, member.Name) && !t.avoids(member.Name) {
			best, bestScore = member, score
		}
	}
	return best
}

func (t *Tier) avoid(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.avoidedAt, func(_ string, at time.Time) bool { return time.Since(at) >= avoidFor })
	t.avoidedAt[name] = cmp.Or(t.avoidedAt[name], time.Now())
}

func (t *Tier) avoids(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	at, avoided := t.avoidedAt[name]
	return avoided && time.Since(at) < avoidFor
}

func (t *Tier) download(ctx context.Context, key key, offset, length int64, to io.Writer) error {
	err := t.bucket.Get(ctx, key.String(), offset, length, to)
	if errors.Is(err, bucket.ErrGone) {
		t.catalog.forget(key)
	}
	return t.note(err)
}
