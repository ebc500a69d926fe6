package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/wire"
)

func TestATenantCannotUseUpTheApps(t *testing.T) {
	s, err := Open(Config{Dirs: []string{t.TempDir()}})
	require.NoError(t, err)
	defer s.Close()
	app := func(namespace string, number int) wire.AppID {
		return wire.AppID{Namespace: namespace, App: fmt.Sprintf("%032x", number)}
	}
	taken := 0
	for s.Adopt(app("greedy", taken)) == nil {
		taken++
	}
	assert.Equal(t, 9000, taken)
	assert.Equal(t, wire.OverQuota, wire.CodeOf(s.Adopt(app("greedy", taken))))
	require.NoError(t, s.Adopt(app("second", 0)))
}

func TestTheNamespaceWithTheMostTombstonesForgetsFirst(t *testing.T) {
	stones := newTombstones[int, bool](10)
	stones.set("quiet", 0, true)
	for key := range 100 {
		stones.set("noisy", key, true)
	}
	kept, _ := stones.get("quiet", 0)
	assert.True(t, kept)
	assert.Equal(t, []int{91, 92, 93, 94, 95, 96, 97, 98, 99}, stones.byNamespace["noisy"].Keys())
}

func TestATenantsShufflesAreBounded(t *testing.T) {
	s, err := Open(Config{Dirs: []string{t.TempDir()}})
	require.NoError(t, err)
	defer s.Close()
	app := wire.AppID{Namespace: "greedy", App: fmt.Sprintf("%032x", 1)}
	require.NoError(t, s.Adopt(app))
	begin := func(shuffle int32) error {
		upload, err := s.Begin(wire.Upload{SegmentID: wire.SegmentID{ShuffleID: wire.ShuffleID{AppID: app, Shuffle: shuffle}}, Partitions: 1})
		if err == nil {
			upload.Close()
		}
		return err
	}
	s.mu.Lock()
	for shuffle := range int32(maxShuffles) {
		s.apps[app].ensureShuffle(shuffle)
	}
	s.mu.Unlock()
	require.ErrorContains(t, begin(maxShuffles), "limit of 20000 shuffles")
	require.NoError(t, begin(0))
	s.RemoveShuffle(wire.ShuffleID{AppID: app, Shuffle: 7}, 0)
	require.NoError(t, begin(maxShuffles))
}
