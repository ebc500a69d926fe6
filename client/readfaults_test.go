package client

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

func (r *rig) damage(node string, status Status, offset int64) {
	require.NoError(r.t, nodetest.ChangeByte(r.fileOf(node, status), offset, 0x55))
}

func requireLost(t *testing.T, err error, maps ...int) {
	lost, ok := errors.AsType[*LostError](err)
	require.True(t, ok, "the error is %v", err)
	require.Equal(t, maps, lost.Maps)
}

func TestAReadResumesOnTheOtherCopy(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*nodetest.Node){"killed": (*nodetest.Node).Kill, "hung": func(n *nodetest.Node) { n.Hang(true) }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, shuffle := newRig(t, 2), Shuffle{Maps: 2, Partitions: 3, Mode: HashMode}
			// More than the sockets can hold.
			statuses, want := r.write(r.app, shuffle, 12_000)
			var got []pair
			for record, err := range r.join(func(c *Config) { c.MaxInFlight = 1 }).Input(shuffle, statuses).Records(t.Context()) {
				require.NoError(t, err)
				if got = append(got, pair{string(record.Key), string(record.Value)}); len(got) == 1 {
					fault(r.Node("n1"))
				}
			}
			r.Node("n1").Kill()
			requireSame(t, want, sorted(got))
		})
	}
}

func TestTwoDamagedCopiesMakeOneRead(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 2), Shuffle{Maps: 2}
	statuses, want := r.write(r.app, shuffle, 1000)
	r.damage("n1", statuses[0], 200_000)
	r.damage("n2", statuses[0], 700_000)
	r.damage("n1", statuses[1], 5) // The length in the first chunk's header.
	r.requireReads(want, r.app.Input(shuffle, statuses))
	r.eventually("the holder has verified its copies", func() bool {
		held, err := r.Client.Inventory(t.Context(), r.Node("n1").URL, r.app.shuffleID(shuffle))
		torn := 0
		return err == nil && held.Segments.Each(func(s wire.HeldSegment) {
			if s.Health == wire.Torn {
				torn++
			}
		}) == nil && torn == 2
	})
}

func TestABlockIsFinishedBeforeTheNextBegins(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 3, func(c *shufflenode.Config) { c.Copies = 3 }), Shuffle{Maps: 2, Partitions: 1}
	statuses, want := r.write(r.app, shuffle, 400)
	// The second holder has the next block, but not the rest of the one that the first breaks off.
	r.damage("n1", statuses[0], 200_000)
	second := r.Node(statuses[0].holders[1])
	second.Stop()
	require.NoError(t, os.Remove(r.fileOf(second.Name, statuses[0])))
	second.Start()
	r.requireReads(want, r.join(func(*Config) {}).Input(shuffle, statuses))
}

func TestAReadFindsACopyThatHasMoved(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 3), Shuffle{Maps: 1}
	statuses, want := r.write(r.app, shuffle, 10)
	content, err := os.ReadFile(r.fileOf("n1", statuses[0]))
	require.NoError(t, err)
	file, err := segment.Open(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	for _, node := range r.Nodes {
		if slices.Contains(statuses[0].holders, node.Name) {
			node.Kill()
			continue
		}
		upload := wire.Upload{SegmentID: wire.SegmentID{ShuffleID: r.app.shuffleID(shuffle), Attempt: file.Attempt}, Partitions: 1, Origin: "n1"}
		_, err = r.Client.Upload(t.Context(), node.URL, upload, bytes.NewReader(content[:file.StreamLength()]))
		require.NoError(t, err)
	}
	r.requireReads(want, r.app.Input(shuffle, statuses))
}

func TestLostMapsAreNamedAndRunAgain(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 3, func(c *shufflenode.Config) { c.Copies = 1 }), Shuffle{ID: 7, Maps: 6, Partitions: 2}
	app := r.join(func(c *Config) { c.Node, c.LostAfter = "", 300*time.Millisecond })
	statuses, want := r.write(app, shuffle, 10)
	tracker := NewTracker(shuffle)
	for _, status := range statuses {
		require.True(t, tracker.Add(status))
	}
	r.Node("n2").Kill()

	got, err := drainGroups(t, app.Input(shuffle, tracker.Statuses()))
	assert.Empty(t, got)
	requireLost(t, err, 1, 4)
	lost, _ := errors.AsType[*LostError](err)
	assert.ErrorContains(t, err, "maps [1 4] of shuffle 7 must run again")
	assert.ErrorContains(t, err, "n2: ")
	tracker.Lose(lost)
	require.Equal(t, []Task{{1, 1}, {4, 1}}, tracker.Missing())
	assert.False(t, tracker.Add(statuses[1]), "a result from before the loss")
	_, err = drainGroups(t, app.Input(shuffle, tracker.Statuses()))
	requireLost(t, err, 1, 4)

	for _, task := range tracker.Missing() {
		status, err := tryWrite(t, app, shuffle, task, kilobytes(task.Map, 10))
		require.NoError(t, err)
		assert.True(t, tracker.Add(status))
		assert.False(t, tracker.Add(status), "a second result")
	}
	tracker.Lose(lost)
	assert.Empty(t, tracker.Missing(), "after a late report")
	r.requireReads(want, app.Input(shuffle, tracker.Statuses()))
}

func TestBadDataNeverReadsAsShort(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*rig, *Status){
		"the same chunk is damaged everywhere": func(r *rig, s *Status) { r.damage("n1", *s, 200_000); r.damage("n2", *s, 200_000) },
		"removed":                              func(r *rig, _ *Status) { require.NoError(t, r.app.Remove(t.Context(), Shuffle{})) },
		"other rows under the same key":        func(_ *rig, s *Status) { s.digest++ },
		"a block is absent":                    func(_ *rig, s *Status) { s.sizes[1] = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, shuffle := newRig(t, 2), Shuffle{Maps: 1, Partitions: 2, Partitioner: ByFunc(func([]byte, int) int { return 0 })}
			statuses, _ := r.write(r.app, shuffle, 400)
			spoil(r, &statuses[0])
			_, err := drain(r.join(impatient).Input(shuffle, statuses).Records(t.Context()))
			requireLost(t, err, 0)
		})
	}
}

func TestAReadThatStopsLeavesNothing(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 2), Shuffle{Maps: 3}
	statuses, want := r.write(r.app, shuffle, 2000)
	in := r.app.Input(shuffle, statuses)
	for _, err := range in.Records(t.Context()) {
		require.NoError(t, err)
		break
	}
	assert.Panics(t, func() {
		for _, err := range in.Groups(t.Context()) {
			assert.NoError(t, err)
			assert.Positive(t, openSpills(r.config.TempDir))
			panic("in the loop")
		}
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range in.Aggregate(ctx, Sum) {
		cancel()
	}
	assert.ErrorIs(t, last, context.Canceled)
	_, err := drain(in.Records(ctx))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, openSpills(r.config.TempDir))
	r.requireReads(want, in)
	assert.Len(t, r.app.idleMemory, 1)
}

func TestMergedSegmentsAreReadAndRemoved(t *testing.T) {
	t.Parallel()
	r, shuffle := newRig(t, 2), Shuffle{Maps: 40, Partitions: 100}
	var statuses []Status
	var all []pair
	for index := range shuffle.Maps {
		pairs := kilobytes(index, 200)
		for i := range pairs {
			pairs[i].value = ""
		}
		status, err := tryWrite(t, r.app, shuffle, Task{Map: index}, pairs)
		require.NoError(t, err)
		statuses, all = append(statuses, status), append(all, pairs...)
	}
	r.eventually("the daemons have merged", func() bool { return len(r.files(".pack")) >= 2 })
	r.requireReads(sorted(all), r.app.Input(shuffle, statuses))
	require.NoError(t, r.app.Remove(t.Context(), shuffle))
	r.eventually("the data is gone", func() bool { return len(r.files(".pack"))+len(r.files(".seg")) == 0 })
}

func TestAReaderThatExpectsOtherPartitionsIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	statuses, _ := r.write(r.app, Shuffle{Maps: 1, Partitions: 4}, 10)
	_, err := drainGroups(t, r.app.Input(Shuffle{Maps: 1, Partitions: 2}, statuses).Partition(1))
	assert.ErrorContains(t, err, "Shuffle.Partitions is 2, but map 0 wrote 4")
}
