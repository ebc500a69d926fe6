package segment_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
)

func TestAPositionTakesOnlyTheChunkThatWasWrittenThere(t *testing.T) {
	sealer := segment.NewSealer(7)
	var chunks [][]byte
	for _, partition := range []int32{3, 3, 5} {
		chunk := slices.Concat(new(segment.ChunkHeader)[:], []byte("hello"))
		sealer.Seal(chunk, partition)
		chunks = append(chunks, chunk)
	}
	assert.Equal(t, segment.AppendBlock(nil, 7, 3, []byte("hello")), chunks[0])

	position := segment.Position{Attempt: 7}
	check := func(chunk []byte) error { return position.Check((*segment.ChunkHeader)(chunk), chunk[12:]) }
	assert.ErrorIs(t, check(chunks[1]), segment.ErrCorrupt, "too early")
	for _, chunk := range chunks {
		changed := slices.Clone(chunk)
		changed[14]++
		assert.ErrorIs(t, check(changed), segment.ErrCorrupt)
		require.NoError(t, check(chunk))
		assert.ErrorIs(t, check(chunks[0]), segment.ErrCorrupt, "again")
	}
}
