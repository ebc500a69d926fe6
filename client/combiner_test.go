package client

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACombinerMayReturnTheEndOfItsTotal(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	highestThree := func(_, total, value []byte) []byte {
		total = append(total, value...)
		slices.Sort(total)
		return total[max(len(total)-3, 0):]
	}
	for id, shuffle := range []Shuffle{{}, {Combine: highestThree}, {Mode: HashMode, Combine: highestThree}} {
		shuffle.ID, shuffle.Maps = id, 1
		status, err := tryWrite(t, r.app, shuffle, Task{}, []pair{{"key", "ac"}, {"key", "bd"}})
		require.NoError(t, err)
		got, err := drain(r.app.Input(shuffle, []Status{status}).Aggregate(t.Context(), highestThree))
		require.NoError(t, err)
		assert.Equal(t, []pair{{"key", "bcd"}}, got, "shuffle %d", id)
	}
}

// Copying the total once per value would move two terabytes.
func TestOneKeyCanGatherALongTotal(t *testing.T) {
	t.Parallel()
	const values, value = 500_000, "0123456789abcdef"
	r, shuffle := newRig(t, 1), Shuffle{Maps: 1}
	status, err := tryWrite(t, r.app, shuffle, Task{}, slices.Repeat([]pair{{"key", value}}, values))
	require.NoError(t, err)
	shuffle.Combine = func(_, total, value []byte) []byte { return append(total, value...) }
	app := r.join(func(c *Config) { c.Memory = 128 << 20 })
	r.requireReads([]pair{{"key", strings.Repeat(value, values)}}, app.Input(shuffle, []Status{status}))
}

func TestAPanicInABackgroundSpillFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	_, err := tryWrite(t, r.app, Shuffle{Maps: 1, Combine: Sum}, Task{}, slices.Repeat([]pair{{"key", "1"}}, 300_000))
	assert.ErrorContains(t, err, "Sum needs values of 8 bytes")
	assert.Zero(t, openSpills(r.config.TempDir))
}

func TestSumRefusesALongerValue(t *testing.T) {
	assert.Panics(t, func() { Sum(nil, make([]byte, 8), make([]byte, 16)) })
	assert.Panics(t, func() { Sum(nil, make([]byte, 16), make([]byte, 8)) })
}
