package tier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const packKey = "etl.000000000000000000000000000000ab/3/f4b004a7-10-16-1701470-8f812818fe391347.pack"

// Objects must be found by every later release, so this key never changes.
func TestTheKeyOfAStoredPack(t *testing.T) {
	parsed, ok := parseKey(packKey)
	require.True(t, ok)
	require.Equal(t, []int64{3, 10, 16, 1701470}, []int64{int64(parsed.shuffle.Shuffle), parsed.oldest, parsed.newest, parsed.size})
	require.True(t, strings.HasPrefix(parsed.name, originPrefix("n1")))
}

func FuzzParseKey(f *testing.F) {
	f.Add(packKey)
	f.Add(packKey + markerSuffix)
	f.Add(packKey + "\n")
	f.Add("../" + packKey)
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, ok := parseKey(text); ok {
			require.Equal(t, text, parsed.String(), "a deletion hits only the key that was listed")
			require.Equal(t, 2, strings.Count(text, "/"))
			require.NoError(t, parsed.shuffle.Validate())
		}
	})
}
