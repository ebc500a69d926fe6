package spill

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

func spillNumber(t *testing.T, runs *Runs, number, valueSize int) {
	record := records.Append(nil, binary.BigEndian.AppendUint32(nil, uint32(number)), make([]byte, valueSize))
	require.NoError(t, runs.Spill(&records.Pieces{Rest: [][]byte{record}}))
}

func TestManySpillsMergeInPassesWithFewFilesOpen(t *testing.T) {
	const spills = 500
	runs := NewRuns(t.Context(), make([]byte, 4<<10), Options{Dir: t.TempDir(), Order: records.ByKey})
	defer runs.Close()
	require.Equal(t, 4, runs.Width())
	for i := range spills {
		spillNumber(t, runs, i*7%spills, 1)
		require.Less(t, len(slices.Concat(runs.levels...)), 32)
	}
	require.NoError(t, runs.Narrow())
	assert.Len(t, runs.levels[0], 4)
	merged := runs.Open()
	for i := range spills {
		record, err := merged.Next()
		require.NoError(t, err)
		require.EqualValues(t, i, binary.BigEndian.Uint32(record.Key))
	}
}

func TestLargeRecordsNarrowAMerge(t *testing.T) {
	runs := NewRuns(t.Context(), make([]byte, 1<<20), Options{Dir: t.TempDir(), Order: records.ByKey})
	defer runs.Close()
	for i := range 10 {
		spillNumber(t, runs, i, 300<<10)
	}
	require.NoError(t, runs.Narrow())
	assert.Len(t, runs.levels[0], 3)
}

func TestADamagedSpillIsAnError(t *testing.T) {
	for offset := range int64(9) {
		runs := NewRuns(t.Context(), make([]byte, 4<<10), Options{Dir: t.TempDir()})
		spillNumber(t, runs, 0, 1)
		_, err := runs.levels[0][0].file.WriteAt([]byte{0x55}, offset)
		require.NoError(t, err)
		_, err = runs.Open().Next()
		assert.ErrorIs(t, err, errDamaged, "at byte %d", offset)
		runs.Close()
	}
}
