package vectors

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

func TestProtocol(t *testing.T) {
	var cases struct {
		Uploads []struct {
			Name       string
			Attempt    int64
			Partitions int32
			Blocks     []struct {
				Partition int32
				Chunks    []hexBytes
			}
			Body, Digest hexBytes
		}
		Reads []struct {
			Name string
			wire.ReadRequest
			Request, Response hexBytes
			Answers           []wire.Answer
		}
	}
	text, err := os.ReadFile("protocol.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases.Uploads)
	require.NotEmpty(t, cases.Reads)
	daemons, shuffle := nodetest.Start(t, 1), nodetest.Shuffle(0)
	node := daemons.Nodes[0].URL

	for _, c := range cases.Uploads {
		sealer, position := segment.NewSealer(c.Attempt), segment.Position{Attempt: c.Attempt}
		var body []byte
		for _, block := range c.Blocks {
			for _, payload := range block.Chunks {
				chunk := slices.Concat(new(segment.ChunkHeader)[:], payload)
				sealer.Seal(chunk, block.Partition)
				assert.NoError(t, position.Check((*segment.ChunkHeader)(chunk), payload), c.Name)
				body = append(body, chunk...)
			}
		}
		assert.Equal(t, []byte(c.Body), sealer.AppendEndMark(body), c.Name)
		assert.Equal(t, binary.BigEndian.Uint64(c.Digest), sealer.Digest(), c.Name)
		upload := wire.Upload{SegmentID: wire.SegmentID{ShuffleID: shuffle, Attempt: c.Attempt}, Partitions: c.Partitions}
		_, err := daemons.Client.Upload(t.Context(), node, upload, bytes.NewReader(c.Body))
		require.NoError(t, err, c.Name)
	}

	for _, c := range cases.Reads {
		assert.Equal(t, []byte(c.Request), c.Append(nil), c.Name)
		body, err := daemons.Client.Read(t.Context(), node, shuffle, c.ReadRequest)
		require.NoError(t, err, c.Name)
		response, err := io.ReadAll(body)
		require.NoError(t, err, c.Name)
		require.NoError(t, body.Close())
		assert.Equal(t, []byte(c.Response), response, c.Name)

		rest := bytes.NewBuffer(c.Response)
		for i, want := range c.Answers {
			got, err := wire.ReadAnswer(rest)
			require.NoError(t, err, c.Name)
			want.Attempt, want.Digest = c.Attempts[i], got.Digest
			assert.Equal(t, want, got, c.Name)
			rest.Next(int(got.Length))
		}
		assert.Zero(t, rest.Len(), c.Name)
	}
}
