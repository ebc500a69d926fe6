package segment

import (
	"bytes"
	"encoding/hex"
	"flag"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var identity = Identity{App: [16]byte{1, 2, 3}, Shuffle: 5, Attempt: 7, MapIndex: 2, Partitions: math.MaxInt32}

type blocks map[int32][]byte

func (b blocks) chunks(first, end int32) []byte {
	chunks := []byte{}
	for _, partition := range slices.Sorted(maps.Keys(b)) {
		if first <= partition && partition < end {
			chunks = AppendBlock(chunks, identity.Attempt, partition, b[partition])
		}
	}
	return chunks
}

func ended(chunks []byte) []byte { return AppendEndMark(chunks, int64(len(chunks))) }

func (b blocks) stream() []byte { return ended(b.chunks(0, math.MaxInt32)) }

func write(stream []byte, pieceSize int, newScratch func() (Scratch, error)) ([]byte, error) {
	var file bytes.Buffer
	writer := NewWriter(&file, identity, "n1", newScratch)
	defer writer.Close()
	for piece := range slices.Chunk(stream, pieceSize) {
		if _, err := writer.Write(piece); err != nil {
			return nil, err
		}
	}
	_, err := writer.Finish()
	return file.Bytes(), err
}

func (b blocks) file(t require.TestingT) []byte {
	file, err := write(b.stream(), math.MaxInt, nil)
	require.NoError(t, err)
	return file
}

func open(file []byte) (*Reader, error) { return Open(bytes.NewReader(file), int64(len(file))) }

func read(reader *Reader, first, end int32) ([]byte, error) {
	span, err := reader.Find(first, end)
	if err != nil {
		return nil, err
	}
	chunks := make([]byte, span.Length)
	return chunks, reader.Fill(chunks, span.Offset)
}

func everyOther(count int32) blocks {
	b := blocks{}
	for i := range count {
		b[2*i+1] = []byte{byte(i), 'x'}
	}
	return b
}

func TestEveryRangeReadsBackHoweverTheStreamWasCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.SliceOfN(rapid.Byte(), 0, 20)
		written := blocks(rapid.MapOfN(rapid.Int32Range(0, 600), content, rapid.IntRange(0, 300).Draw(t, "blocks"), -1).Draw(t, "written"))
		file, err := write(written.stream(), rapid.IntRange(1, 100).Draw(t, "piece"), nil)
		require.NoError(t, err)
		require.Equal(t, written.file(t), file)

		reader, err := open(file)
		require.NoError(t, err)
		require.Equal(t, identity, reader.Identity)
		require.NoError(t, reader.Verify(make([]byte, 37)))
		for range 30 {
			first := rapid.Int32Range(0, 602).Draw(t, "first")
			end := rapid.Int32Range(first, 602).Draw(t, "end")
			chunks, err := read(reader, first, end)
			require.NoError(t, err)
			require.Equal(t, written.chunks(first, end), chunks)
		}
	})
}

func TestSizeFollowsTheNonEmptyBlocks(t *testing.T) {
	assert.Len(t, blocks{}.file(t), 86)
	assert.Len(t, blocks{0: {1}, 999_999: {2}, math.MaxInt32 - 1: {3}}.file(t), 86+3*(13+12)+12+4)
}

func TestABlockOfManyChunksAndAnIndexBeyondMemory(t *testing.T) {
	written := everyOther(30_000)
	written[100] = bytes.Repeat([]byte("0123456789"), MaxChunkPayload/4)
	scratches := 0
	file, err := write(written.stream(), 4096, func() (Scratch, error) {
		scratches++
		return os.CreateTemp(t.TempDir(), "")
	})
	require.NoError(t, err)
	assert.Equal(t, 1, scratches)

	reader, err := open(file)
	require.NoError(t, err)
	require.NoError(t, reader.Verify(make([]byte, 4096)))
	for _, partition := range []int32{1, 100, 127, 128, 129, 30_001, 59_999, 60_000} {
		chunks, err := read(reader, partition, partition+1)
		require.NoError(t, err)
		assert.Equal(t, written.chunks(partition, partition+1), chunks, "partition %d", partition)
	}
}

func TestEveryChangedByteIsFoundAndNoneMisleadsTheIndex(t *testing.T) {
	written := everyOther(70)
	sound := written.file(t)
	for at := range sound {
		file := slices.Clone(sound)
		file[at] ^= 0x10
		reader, err := open(file)
		if err != nil {
			continue
		}
		require.Error(t, reader.Verify(make([]byte, 512)), "byte %d", at)
		if span, err := reader.Find(120, 135); err == nil {
			require.Equal(t, written.chunks(120, 135), sound[span.Offset:][:span.Length], "byte %d", at)
		}
	}
}

func TestEveryTruncationIsCorruptAndNeverAnEOF(t *testing.T) {
	file := everyOther(5).file(t)
	for length := range file {
		_, err := open(file[:length])
		require.ErrorIs(t, err, ErrCorrupt, "length %d", length)
		_, err = Open(bytes.NewReader(file[:length]), int64(len(file)))
		require.ErrorIs(t, err, ErrCorrupt, "length %d", length)
		require.NotErrorIs(t, err, io.EOF)
	}
}

func TestBadStreamsAreRefusedByCause(t *testing.T) {
	block := func(partition int32) []byte { return AppendBlock(nil, identity.Attempt, partition, []byte("rows")) }
	header := func(length uint32) []byte { return order.AppendUint32(order.AppendUint32(make([]byte, 4), length), 0) }
	for cause, stream := range map[string][]byte{
		"no end mark":                     block(1),
		"partition 1 follows partition 2": ended(append(block(2), block(1)...)),
		"chunk 1 of partition 2 fails":    ended(append(block(2), block(2)...)),
		"chunk 0 of partition 3 fails":    ended(AppendBlock(nil, identity.Attempt+1, 3, []byte("rows"))),
		"is not among":                    ended(block(math.MaxInt32)),
		"has 0 bytes":                     ended(header(0)),
		"has 1048577 bytes":               ended(header(MaxChunkPayload + 1)),
		"counts 0 bytes, but 16":          AppendEndMark(block(1), 0),
		"bytes follow the end mark":       append(ended(nil), 0),
	} {
		_, err := write(stream, 5, nil)
		assert.ErrorContains(t, err, cause)
	}
}

func TestANewerVersionIsRefusedByNumber(t *testing.T) {
	_, err := open(append([]byte("any layout\x00\x02"), magic...))
	require.ErrorIs(t, err, ErrNewerVersion)
	assert.ErrorContains(t, err, "format version 2")
}

func TestTheDocumentedChunk(t *testing.T) {
	assert.Equal(t, "0000000300000005eb7eda5868656c6c6f", hex.EncodeToString(AppendBlock(nil, 7, 3, []byte("hello"))))
}

// Stored data must open in every later release, so this file never changes.
func TestVersion1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.hex")
	require.NoError(t, err)
	file, err := hex.DecodeString(strings.Join(strings.Fields(string(text)), ""))
	require.NoError(t, err)
	reader, err := open(file)
	require.NoError(t, err)
	assert.Equal(t, identity, reader.Identity)
	assert.Equal(t, "n1", reader.Origin)
	require.NoError(t, reader.Verify(make([]byte, 64)))
	chunks, err := read(reader, 100, 200)
	require.NoError(t, err)
	assert.Equal(t, everyOther(70).chunks(100, 200), chunks)
}

func FuzzOpen(f *testing.F) {
	f.Add(blocks{}.file(f), int32(0))
	f.Add(everyOther(70).file(f), int32(129))
	f.Fuzz(func(t *testing.T, file []byte, partition int32) {
		reader, err := open(file)
		if err != nil {
			return
		}
		span, err := reader.Find(partition&math.MaxInt32, math.MaxInt32)
		if reader.Verify(make([]byte, 64)) == nil {
			require.NoError(t, err)
		}
		require.LessOrEqual(t, span.Offset+span.Length, int64(len(file)))
	})
}

func FuzzWriter(f *testing.F) {
	f.Add(everyOther(3).stream(), uint8(5))
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		file, err := write(stream, int(piece)+1, nil)
		if err != nil {
			return
		}
		reader, err := open(file)
		require.NoError(t, err)
		require.NoError(t, reader.Verify(make([]byte, 64)))
		chunks, err := read(reader, 0, math.MaxInt32)
		require.NoError(t, err)
		require.Equal(t, stream, ended(chunks))
	})
}
