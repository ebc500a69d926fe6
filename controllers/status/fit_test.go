package status

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

func crowded(nodes, shuffles, locations int, appName, maps string) v1alpha1.ShuffleClusterStatus {
	var status v1alpha1.ShuffleClusterStatus
	for i := range nodes {
		status.Nodes = append(status.Nodes, v1alpha1.NodeStatus{Name: fmt.Sprintf("ip-10-0-0-%d.ec2.internal", i), State: "Serving"})
	}
	for i := range shuffles {
		shuffle := v1alpha1.ShuffleStatus{AppName: appName, Shuffle: int32(i)}
		for j := range locations {
			shuffle.Locations = append(shuffle.Locations, v1alpha1.Location{Node: fmt.Sprint("n", j), Segments: 7, Maps: maps})
		}
		status.Shuffles = append(status.Shuffles, shuffle)
	}
	return status
}

func TestFitKeepsTheBoundAndCountsWhatItLeavesOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, shuffles := rapid.IntRange(0, 60).Draw(t, "nodes"), rapid.IntRange(0, 30).Draw(t, "shuffles")
		status := crowded(nodes, shuffles, rapid.IntRange(0, 5).Draw(t, "locations"),
			rapid.StringN(0, 60, 253).Draw(t, "app"), strings.Repeat("1,", rapid.IntRange(0, 99).Draw(t, "ranges")))
		whole, budget := status.DeepCopy(), rapid.IntRange(300, 20000).Draw(t, "budget")

		fit(&status, budget)

		require.LessOrEqual(t, size(status), budget)
		require.Len(t, status.Nodes, nodes-int(status.Omitted.Nodes))
		require.Len(t, status.Shuffles, shuffles-int(status.Omitted.Shuffles))
		if size(whole)+2*listOverhead < budget {
			require.Equal(t, *whole, status)
		}
	})
}

func TestFitDropsTheLongestRangesFirst(t *testing.T) {
	status := crowded(3, 3, 2, "etl", "0-9")
	status.Shuffles[1].Locations[0].Maps = strings.Repeat("1,", MaxSize)
	fit(&status, MaxSize)
	require.Zero(t, status.Omitted)
	require.Equal(t, []v1alpha1.Location{{Node: "n0", Segments: 7}, {Node: "n1", Segments: 7}}, status.Shuffles[1].Locations)
	require.Equal(t, "0-9", status.Shuffles[0].Locations[0].Maps)
	require.Equal(t, "0-9", status.Shuffles[2].Locations[1].Maps)
}

func TestFitKeepsWhatNeedsAttention(t *testing.T) {
	status := crowded(5000, 500, 100, "etl", "0-9")
	status.Nodes[4999].State = v1alpha1.NodeUnreachable
	status.Shuffles[499].UnderReplicated = 1
	fit(&status, MaxSize)
	require.InDelta(t, MaxSize-512, size(status), 512)
	require.Equal(t, v1alpha1.NodeUnreachable, status.Nodes[len(status.Nodes)-1].State)
	require.EqualValues(t, 499, status.Shuffles[len(status.Shuffles)-1].Shuffle)
}
