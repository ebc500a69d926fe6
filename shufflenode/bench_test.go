package shufflenode_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

var shapes = []struct {
	name                        string
	maps, partitions, blockSize int
}{
	{"tiny", 2000, 500, 256},
	{"large", 8, 16, 2 << 20},
}

func BenchmarkUploadWithTwoCopies(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			cluster := nodetest.Start(b, 2)
			output := nodetest.NewOutput(shuffle, 1, slices.Repeat([]int{shape.blockSize}, shape.partitions)...)
			stream := output.Stream()
			b.SetBytes(int64(len(stream)))
			for b.Loop() {
				output.Shuffle++
				_, err := cluster.Client.Upload(b.Context(), cluster.Nodes[0].URL, output.Upload, bytes.NewReader(stream))
				require.NoError(b, err)
				for _, node := range cluster.Nodes {
					require.NoError(b, cluster.Client.RemoveShuffle(b.Context(), node.URL, output.ShuffleID, 1))
				}
			}
		})
	}
}

func BenchmarkReadOnePartitionOfEveryMap(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			cluster := nodetest.Start(b, 1)
			var request wire.ReadRequest
			for attempt := range int64(shape.maps) {
				cluster.Nodes[0].MustPut(nodetest.NewOutput(shuffle, attempt, slices.Repeat([]int{shape.blockSize}, shape.partitions)...))
				request.Attempts = append(request.Attempts, attempt)
			}
			b.SetBytes(int64(shape.maps * shape.blockSize))
			buffer := make([]byte, 1<<20)
			for b.Loop() {
				request.First = request.End % int32(shape.partitions)
				request.End = request.First + 1
				response, err := cluster.Client.Read(b.Context(), cluster.Nodes[0].URL, shuffle, request)
				require.NoError(b, err)
				_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response, buffer)
				require.NoError(b, err)
				require.NoError(b, response.Close())
			}
			b.ReportMetric(float64(b.N*shape.maps)/b.Elapsed().Seconds(), "blocks/s")
		})
	}
}
