package client

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var someStatus = Status{Task{3, 2}, 1, 4, 1 << 62, 99, 5, true, []string{"n1", "n2"}, make([]byte, 1000)}

func TestAStatusTravelsWholeOrNotAtAll(t *testing.T) {
	encoded, err := someStatus.MarshalBinary()
	require.NoError(t, err)
	assert.Len(t, encoded, 1000+49)
	var decoded Status
	for at := range encoded {
		assert.Error(t, decoded.UnmarshalBinary(encoded[:at]))
		changed := slices.Clone(encoded)
		changed[at]++
		assert.Error(t, decoded.UnmarshalBinary(changed))
	}

	text, err := json.Marshal(someStatus)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &decoded))
	assert.Equal(t, someStatus, decoded)
	assert.NoError(t, decoded.UnmarshalText([]byte("\ufeff "+string(text[1:len(text)-1])+"\r\n")))
}

func FuzzStatus(f *testing.F) {
	encoded, _ := someStatus.MarshalBinary()
	f.Add(encoded[:60])
	f.Fuzz(func(t *testing.T, fields []byte) {
		var status, again Status
		if status.UnmarshalBinary(binary.BigEndian.AppendUint32(slices.Clone(fields), crc32.ChecksumIEEE(fields))) == nil {
			encoded, err := status.MarshalBinary()
			require.NoError(t, err)
			require.NoError(t, again.UnmarshalBinary(encoded))
			require.Equal(t, status, again)
		}
	})
}

func FuzzEndpoint(f *testing.F) {
	for text, want := range map[string]string{"Node": "https://node:7337", "HTTP://[::1]:80//": "http://[::1]:80", "a:0": "", "::1": "", "u@a": "", "a?b": "", "ftp://a": ""} {
		got, _ := parseEndpoint(text, "https")
		assert.Equal(f, want, got)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if endpoint, err := parseEndpoint(text, "https"); err == nil {
			again, err := parseEndpoint(endpoint, "http")
			require.NoError(t, err)
			require.Equal(t, endpoint, again)
		}
	})
}
