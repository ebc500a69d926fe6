package blocks

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

func TestSizesAreCloseUpperBounds(t *testing.T) {
	assert.Zero(t, LengthOf(SizeOf(0)))
	for length := int64(1); length < 35e9; length += 1 + length/100 {
		estimate := LengthOf(SizeOf(length))
		require.True(t, length <= estimate && float64(estimate) <= 1.1*float64(length), "%d reads as %d", length, estimate)
	}
}

func TestABodyIsTheSameHoweverItIsRead(t *testing.T) {
	encoded := records.Append(records.Append(nil, []byte("k"), make([]byte, 3*MaxPayload)), nil, nil)
	newBody := func(pieces ...[]byte) *Body { return NewBody(&records.Pieces{Rest: pieces}, 1, 1, true) }
	var whole bytes.Buffer
	_, err := newBody(encoded).WriteTo(&whole)
	require.NoError(t, err)
	read, err := io.ReadAll(iotest.OneByteReader(newBody(encoded)))
	require.NoError(t, err)
	assert.Equal(t, whole.Bytes(), read)

	broken := newBody(encoded, []byte{9})
	_, err = broken.WriteTo(io.Discard)
	assert.ErrorIs(t, err, records.ErrMalformed)
	_, err = broken.Stop()
	assert.ErrorIs(t, err, records.ErrMalformed)
	_, err = broken.Read(read)
	assert.ErrorIs(t, err, errStopped)
}

func FuzzPayload(f *testing.F) {
	record := records.Append(nil, []byte("key"), make([]byte, 200))
	f.Add(append([]byte{0}, record...))
	f.Add(append([]byte{compressed}, s2.Encode(nil, record)...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		room := make([]byte, MaxPayload)
		content, _, err := new(Decoder).Decode(room[:copy(room, payload)])
		if err != nil {
			return
		}
		require.Equal(t, room[1:1+len(content)], content, "it decodes in place")
		source, total := records.Pieces{Rest: [][]byte{content}}, 0
		for record, _ := source.Next(); record != nil; record, _ = source.Next() {
			total += records.Size(record.Key, record.Value)
		}
		require.LessOrEqual(t, total, len(content))
	})
}
