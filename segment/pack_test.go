package segment

import (
	"bytes"
	"encoding/hex"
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

// outputs has the blocks of each attempt.
type outputs map[int64]blocks

func (o outputs) chunks(attempt int64, first, end int32) []byte {
	chunks := []byte{}
	for _, partition := range slices.Sorted(maps.Keys(o[attempt])) {
		if first <= partition && partition < end {
			chunks = AppendBlock(chunks, attempt, partition, o[attempt][partition])
		}
	}
	return chunks
}

func (o outputs) file(t require.TestingT, attempt int64) []byte {
	var file bytes.Buffer
	id := identity
	id.Attempt = attempt
	writer := NewWriter(&file, id, "n1", func() (Scratch, error) { return &memoryScratch{}, nil })
	_, err := writer.Write(ended(o.chunks(attempt, 0, math.MaxInt32)))
	require.NoError(t, err)
	_, err = writer.Finish()
	require.NoError(t, err)
	return file.Bytes()
}

type memoryScratch struct{ bytes.Buffer }

func (*memoryScratch) Seek(int64, int) (int64, error) { return 0, nil }
func (*memoryScratch) Close() error                   { return nil }

func (o outputs) addTo(t require.TestingT, merge *Merge) *Merge {
	for attempt := range o {
		file := o.file(t, attempt)
		reader, err := open(file)
		require.NoError(t, err)
		require.True(t, merge.Fits(reader.Footer))
		require.EqualValues(t, len(file), Member{reader.Footer, reader.Origin}.Size())
		merge.AddSegment(reader)
	}
	return merge
}

func writePack(t require.TestingT, merge *Merge) []byte {
	var file bytes.Buffer
	require.NoError(t, merge.Write(&file, func() (Scratch, error) { return &memoryScratch{}, nil }))
	require.EqualValues(t, merge.Size(), file.Len())
	return file.Bytes()
}

func openPack(file []byte) (*Pack, error) { return OpenPack(bytes.NewReader(file), int64(len(file))) }

func (o outputs) requireIn(t require.TestingT, file []byte, first, end int32) {
	pack, err := openPack(file)
	require.NoError(t, err)
	require.Len(t, pack.Members, len(o))
	found := make([][]byte, len(o))
	var spans []Span
	require.NoError(t, pack.Find(bytes.NewReader(file), first, end, func(member int, block Span) {
		found[member] = append(found[member], file[block.Offset:][:block.Length]...)
		spans = append(spans, block)
	}))
	for i := 1; i < len(spans); i++ {
		require.Equal(t, spans[i-1].Offset+spans[i-1].Length, spans[i].Offset, "a reducer's share is one range")
	}
	require.Equal(t, make([]error, len(o)), pack.Verify(bytes.NewReader(file), int64(len(file))))
	for i, member := range pack.Members {
		require.True(t, bytes.Equal(o.chunks(member.Attempt, first, end), found[i]), "attempt %d", member.Attempt)
		stream, err := pack.Stream(bytes.NewReader(file), i)
		require.NoError(t, err)
		whole, err := io.ReadAll(io.NewSectionReader(stream, 0, math.MaxInt64))
		require.NoError(t, err)
		require.True(t, bytes.Equal(ended(o.chunks(member.Attempt, 0, math.MaxInt32)), whole), "attempt %d", member.Attempt)
	}
}

func TestPacksOfSegmentsAndOfOtherPacksReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		early, late := outputs{}, outputs{}
		for _, attempt := range rapid.SliceOfNDistinct(rapid.Int64Range(0, 50), 1, 20, rapid.ID).Draw(t, "attempts") {
			written, step := blocks{}, rapid.Int32Range(1, 3).Draw(t, "step")
			for i := range rapid.Int32Range(0, 150).Draw(t, "blocks") {
				written[i*step] = bytes.Repeat([]byte{byte(attempt), byte(i)}, 1+int(i)%7)
			}
			if len(early) > 0 && rapid.Bool().Draw(t, "late") {
				late[attempt] = written
			} else {
				early[attempt] = written
			}
		}
		first := rapid.Int32Range(0, 200).Draw(t, "first")
		end := first + rapid.Int32Range(0, 300).Draw(t, "width")
		file := writePack(t, early.addTo(t, &Merge{}))
		early.requireIn(t, file, first, end)

		merge := late.addTo(t, &Merge{})
		pack, _ := openPack(file)
		for i, member := range pack.Members {
			if i == 0 || rapid.Bool().Draw(t, "kept") {
				merge.AddMember(pack, bytes.NewReader(file), i)
				late[member.Attempt] = early[member.Attempt]
			}
		}
		late.requireIn(t, writePack(t, merge), first, end)
	})
}

func TestASegmentOfVeryManyBlocksGetsAPackToItself(t *testing.T) {
	written := outputs{3: everyOther(3 * MaxSharingBlocks)}
	written[3][1] = make([]byte, 2*MaxChunkPayload+5)
	merge := written.addTo(t, &Merge{})
	assert.False(t, merge.Fits(Footer{Blocks: 1}))
	written.requireIn(t, writePack(t, merge), 1, 700)
}

var threeMaps = outputs{4: {0: []byte("a"), 3: []byte("hello")}, 7: {3: []byte("world"), 9: []byte("z")}, 8: {}}

func TestEveryChangedOrMissingByteOfAPackIsFound(t *testing.T) {
	whole := writePack(t, threeMaps.addTo(t, &Merge{}))
	sound, _ := openPack(whole)
	for at := range whole {
		_, err := openPack(whole[:at])
		require.ErrorIs(t, err, ErrCorrupt, "cut at %d", at)
		file := bytes.Clone(whole)
		file[at] ^= 0x10
		faults := sound.Verify(bytes.NewReader(file), int64(len(file)))
		damaged := len(slices.DeleteFunc(faults, func(err error) bool { return err == nil }))
		if int64(at) < sound.BlocksLength {
			require.Equal(t, 1, damaged, "byte %d harms only its own member", at)
		} else {
			require.Equal(t, len(threeMaps), damaged, "byte %d", at)
		}
	}
}

func TestAMergeNamesTheInputThatIsDamaged(t *testing.T) {
	for at := range len(threeMaps.chunks(7, 0, math.MaxInt32)) {
		file := threeMaps.file(t, 7)
		file[at] ^= 0x10
		damaged, err := open(file)
		require.NoError(t, err)
		merge := outputs{4: threeMaps[4], 9: threeMaps[4]}.addTo(t, &Merge{})
		merge.AddSegment(damaged)
		var input *InputError
		require.ErrorAs(t, merge.Write(io.Discard, nil), &input, "byte %d", at)
		require.EqualValues(t, 7, input.Attempt)
	}
}

func TestPackVersion1OpensAndANewerOneIsRefusedByNumber(t *testing.T) {
	text, err := os.ReadFile("testdata/pack-version1.hex")
	require.NoError(t, err)
	file, err := hex.DecodeString(strings.Join(strings.Fields(string(text)), ""))
	require.NoError(t, err)
	threeMaps.requireIn(t, file, 0, math.MaxInt32)

	file[len(file)-len(packMagic)-1] = 2
	_, err = openPack(file)
	require.ErrorIs(t, err, ErrNewerVersion)
	assert.ErrorContains(t, err, "version 2")
}

func FuzzOpenPack(f *testing.F) {
	f.Add(writePack(f, threeMaps.addTo(f, &Merge{})), uint16(packDirectoryEntrySize+3*(fieldsSize+2)+12))
	f.Fuzz(func(t *testing.T, file []byte, tailLength uint16) {
		// Sealing it again lets the fuzzer past the checksum.
		if sealAt := len(file) - sealSize; sealAt >= int(tailLength) {
			tailAt := sealAt - int(tailLength)
			file = slices.Concat(file[:tailAt], seal(bytes.Clone(file[tailAt:sealAt]), PackVersion, packMagic))
		}
		pack, err := openPack(file)
		if err != nil {
			return
		}
		pack.Verify(bytes.NewReader(file), int64(len(file)))
		_ = pack.Find(bytes.NewReader(file), 0, math.MaxInt32, func(member int, block Span) {
			require.Less(t, member, len(pack.Members))
			require.LessOrEqual(t, block.Offset+block.Length, pack.BlocksLength)
		})
	})
}
