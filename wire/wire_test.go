package wire

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseReadRequest(f *testing.F) {
	f.Add(ReadRequest{ReadRange{3, 9, 112}, []int64{0, math.MaxInt64}}.Append(nil))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := ParseReadRequest(body)
		if err != nil {
			require.Equal(t, Invalid, CodeOf(err))
			return
		}
		require.True(t, 0 <= request.First && request.First <= request.End && request.Skip >= 0)
		require.Equal(t, body, request.Append(nil))
	})
}

func unpack(packed Inventory) (segments []HeldSegment, err error) {
	err = packed.Each(func(held HeldSegment) { segments = append(segments, held) })
	return segments, err
}

func TestAnInventoryKeepsExtremeValues(t *testing.T) {
	held := []HeldSegment{{0, 0, 86, Sound}, {1<<32 + 7, math.MaxInt32, 1 << 40, Torn}, {math.MaxInt64, 1, 86, Sound}}
	unpacked, err := unpack(PackInventory(held))
	require.NoError(t, err)
	require.Equal(t, held, unpacked)
}

func FuzzInventory(f *testing.F) {
	f.Add([]byte(PackInventory([]HeldSegment{{4, 1, 300, Torn}, {math.MaxInt64, 2, 86, Sound}})))
	f.Fuzz(func(t *testing.T, packed []byte) {
		if segments, err := unpack(packed); err == nil {
			again, err := unpack(PackInventory(segments))
			require.NoError(t, err)
			require.Equal(t, segments, again)
		}
	})
}
