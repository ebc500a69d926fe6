package client

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheNumberOfPartitions(t *testing.T) {
	plain, configured := &App{}, &App{config: Config{Parallelism: 7}}
	files := []Upstream{{Partitions: 3}, {Partitions: 50}}
	shuffled := append([]Upstream{{Partitions: 4, Partitioned: true}, {Partitions: 9, Partitioned: true}}, files...)
	assert.Equal(t, 2, configured.Partitions(Shuffle{Partitions: 2, Upstream: shuffled}))
	assert.Equal(t, 9, configured.Partitions(Shuffle{Upstream: shuffled}))
	assert.Equal(t, 7, configured.Partitions(Shuffle{Upstream: files}))
	assert.Equal(t, 50, plain.Partitions(Shuffle{Maps: 53, Upstream: files}))
	assert.Equal(t, 53, plain.Partitions(Shuffle{Maps: 53}))
}

func TestTheHashStaysTheSame(t *testing.T) {
	assign, _ := Partitioner{}.forCount(1 << 16)
	// The upper 16 bits of XXH64.
	assert.Equal(t, []int{0xef46, 0x44bc}, []int{assign(nil), assign([]byte("abc"))})
}

func TestRangesFollowEachOther(t *testing.T) {
	keys := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0xff}), 0, 10), 0, 60)
	rapid.Check(t, func(t *rapid.T) {
		sample, partitions := keys.Draw(t, "sample"), rapid.IntRange(1, 40).Draw(t, "partitions")
		assign, _ := ByRange(sample).forCount(partitions)
		probes := append(keys.Draw(t, "keys"), sample...)
		slices.SortFunc(probes, bytes.Compare)
		previous := 0
		for _, key := range probes {
			require.GreaterOrEqual(t, assign(key), previous)
			previous = assign(key)
		}
		require.Less(t, previous, partitions)
	})
}

func TestRangesFromASampleAreEvenBesideAFrequentKey(t *testing.T) {
	var keys [][]byte
	for i := range 70_000 {
		keys = append(keys, fmt.Appendf(nil, "a long common start %05d", i), []byte("a frequent key"))
	}
	sample := Sample(slices.Values(keys), 8000)
	require.Len(t, sample, 8000)
	assert.Equal(t, sample, Sample(slices.Values(keys), 8000))
	assign, _ := ByRange(sample).forCount(8)
	counts := make([]int, 8)
	for _, key := range keys {
		counts[assign(key)]++
	}
	assert.Equal(t, 70_000, counts[0])
	assert.InDeltaSlice(t, slices.Repeat([]int{10_000}, 7), counts[1:], 1500)
}
