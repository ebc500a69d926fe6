package shufflenode_test

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

// surveyed is a cluster with a survey and some data.
type surveyed struct {
	*nodetest.Cluster
	*survey.Surveyor
	t       *testing.T
	outputs []nodetest.Output
}

func startSurveyed(t *testing.T, nodes int, configure ...func(*shufflenode.Config)) *surveyed {
	cluster := nodetest.Start(t, nodes, configure...)
	s := &surveyed{Cluster: cluster, Surveyor: survey.New(cluster.Client, nil), t: t}
	s.RepairAfter = 0
	return s
}

func (s *surveyed) write(nodes ...*nodetest.Node) {
	for i := range 6 * len(nodes) {
		output := nodetest.NewOutput(shuffle, int64(len(s.outputs)), 2000, 0, 200_000)
		nodes[i%len(nodes)].MustPut(output)
		s.outputs = append(s.outputs, output)
	}
}

func (s *surveyed) survey() survey.Report {
	return s.Run(s.t.Context(), s.Members(), s.Nodes[0].Config.Copies)
}

func (s *surveyed) surveyUntil(what string, condition func(survey.Report) bool) {
	s.t.Helper()
	eventually(s.t, what, func() bool { return condition(s.survey()) })
}

// awaitCopies waits until exactly that many running nodes serve each output.
func (s *surveyed) awaitCopies(copies int) {
	s.t.Helper()
	s.surveyUntil("every segment has its copies", func(survey.Report) bool {
		return !slices.ContainsFunc(s.outputs, func(output nodetest.Output) bool { return len(s.servers(output)) != copies })
	})
}

func (s *surveyed) servers(output nodetest.Output) []*nodetest.Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *nodetest.Node) bool { return !n.Running() || !n.Serves(output) })
}

// requireNoOrders runs enough surveys for any order to be given.
func (s *surveyed) requireNoOrders() {
	s.t.Helper()
	before := s.copiesOrdered()
	for range 4 {
		s.survey()
	}
	require.Equal(s.t, before, s.copiesOrdered())
}

func (s *surveyed) copiesOrdered() (copies int) {
	for _, node := range s.Nodes {
		if node.Running() {
			summary := node.Summary()
			copies += summary.CopiesOwed + int(summary.CopiesMade)
		}
	}
	return copies
}

func stateOf(report survey.Report, node *nodetest.Node) wire.NodeState {
	return report.Nodes[slices.IndexFunc(report.Nodes, func(n survey.Node) bool { return n.Name == node.Name })].State
}

func TestNodesCanGoOneAfterAnotherWithRepairInBetween(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 5)
	s.write(s.Nodes...)
	lost := 0
	for _, node := range s.Nodes[:3] {
		lost += node.Summary().Segments
		node.Kill()
		s.awaitCopies(2)
	}
	assert.LessOrEqual(t, s.copiesOrdered(), lost, "nothing is copied twice")

	found, err := s.Client.Locate(t.Context(), s.Nodes[4].URL, shuffle, []int64{0, 1, 999})
	require.NoError(t, err)
	assert.Equal(t, wire.Locations{
		Found:   []wire.Located{{Holders: []string{"n4", "n5"}, Attempts: []int64{0, 1}}},
		Missing: []int64{999},
		Silent:  []string{"n1", "n2", "n3"},
	}, found)

	s.Nodes[3].MustPut(nodetest.NewOutput(shuffle, 999, 1))
	found, err = s.Client.Locate(t.Context(), s.Nodes[4].URL, shuffle, []int64{999})
	require.NoError(t, err)
	assert.Empty(t, found.Missing, "an earlier search never hides a new segment")
}

func TestLossesOnALiveNodeAreRepaired(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(s *surveyed, node *nodetest.Node){
		"back with empty disks": func(s *surveyed, node *nodetest.Node) {
			node.Kill()
			for _, dir := range node.Config.Store.Dirs {
				require.NoError(s.t, os.RemoveAll(dir))
			}
			node.Start()
		},
		"back with torn files": func(s *surveyed, node *nodetest.Node) {
			node.Kill()
			node.LosePower()
			node.FlipByte(s.outputs[0], 100_000)
			require.NoError(s.t, os.Truncate(node.FileOf(s.outputs[1]), 4096))
			node.Start()
		},
		"a version that rotted": func(s *surveyed, node *nodetest.Node) { node.FlipByte(s.outputs[0], -9) },
		"a reader's report": func(s *surveyed, node *nodetest.Node) {
			node.FlipByte(s.outputs[0], 100_000)
			require.NoError(s.t, s.Client.Doubt(s.t.Context(), node.URL, s.outputs[0].SegmentID))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSurveyed(t, 2)
			s.write(s.Nodes[0])
			harm(s, s.Nodes[0])
			s.awaitCopies(2)
		})
	}
}

func TestADiskThatFailsUnreadIsFoundAndItsCopiesAreMadeAgain(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	s.write(s.Nodes[0])
	s.Nodes[0].FailDisk(failUnder(s.Nodes[0].Config.Store.Dirs[0], "", syscall.EIO))
	s.surveyUntil("repair starts with no reader's help", func(survey.Report) bool { return s.copiesOrdered() >= 3 })
	s.awaitCopies(2)
}

func TestDamageNeverSpreads(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	second, third := secondAndThird(s.Cluster)
	s.write(s.Nodes[0])
	s.Nodes[0].FlipByte(s.outputs[0], 100_000)
	second.Kill()
	s.surveyUntil("the source finds its damage", func(report survey.Report) bool {
		return report.Apps[0].Shuffles[0].Locations[0].Segments == len(s.outputs) && third.Summary().Segments == len(s.outputs)
	})
	assert.Empty(t, third.FileOf(s.outputs[0]))
	answers, err := s.Nodes[0].Get(t.Context(), shuffle, wire.ReadRange{End: 1}, 0)
	require.NoError(t, err)
	assert.Equal(t, s.outputs[0].Chunks(0, 1), answers[0].Chunks, "the whole blocks of the last copy still read")
}

func TestARestartMovesNothingEvenUnderANewSurveyor(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	s.RepairAfter = time.Hour
	s.write(s.Nodes...)
	s.survey()
	for _, node := range s.Nodes {
		node.Stop()
		s.requireNoOrders()
		s.Surveyor = survey.New(s.Client, nil)
		s.requireNoOrders()
		node.Start()
		s.requireNoOrders()
	}
}

func TestSingleCopiesAreReportedAndToppedUpWhenNodesReturn(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	s.Nodes[1].Kill()
	s.Nodes[2].Kill()
	s.write(s.Nodes[0])
	s.survey()
	assert.Equal(t, len(s.outputs), s.survey().Apps[0].Shuffles[0].UnderReplicated)
	s.Nodes[2].Start()
	s.awaitCopies(2)
	assert.Zero(t, s.survey().Apps[0].Shuffles[0].UnderReplicated)
}

func TestAMissedRemovalIsNotRepairedBack(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 2)
	s.write(s.Nodes[0])
	s.Nodes[1].Kill()
	require.NoError(t, s.Client.RemoveShuffle(t.Context(), s.Nodes[0].URL, shuffle, 50))
	s.outputs = []nodetest.Output{nodetest.NewOutput(shuffle, 51, 10)}
	s.Nodes[0].MustPut(s.outputs[0])
	s.Nodes[1].Start()
	s.awaitCopies(2)
	s.surveyUntil("only the new attempt is left", func(report survey.Report) bool { return report.Apps[0].Shuffles[0].Segments == 1 })
}

func TestCordonedNodesEvacuateOneAfterAnother(t *testing.T) {
	t.Parallel()
	for _, copies := range []int{1, 2} {
		s := startSurveyed(t, 5, func(c *shufflenode.Config) { c.Copies = copies })
		s.RepairAfter = time.Hour
		s.write(s.Nodes[:2]...)
		for _, node := range s.Nodes[:3] {
			s.Advice = wire.Advice{node.Name: {Leaving: true}}
			s.surveyUntil("the node is evacuated", func(report survey.Report) bool { return stateOf(report, node) == wire.Evacuated })
			node.Kill()
			for _, output := range s.outputs {
				require.Len(t, s.servers(output), copies)
			}
		}
	}
}

func TestALeavingNodeTakesDataOnlyAsALastResortUntilItIsUncordoned(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	n1 := s.Nodes[0]
	s.Advice = wire.Advice{"n1": {Leaving: true}}
	s.survey()
	output := nodetest.NewOutput(shuffle, 1, 10)
	_, err := n1.Put(t.Context(), output)
	require.ErrorContains(t, err, "leaving")
	assert.Equal(t, []string{"n2", "n3"}, s.Nodes[1].MustPut(nodetest.NewOutput(shuffle, 2, 10)))
	assert.Equal(t, []string{"n3", "n2"}, s.Nodes[2].MustPut(nodetest.NewOutput(shuffle, 3, 10)))

	s.Advice = wire.Advice{"n1": {Leaving: true}, "n2": {Leaving: true}, "n3": {Leaving: true}}
	s.survey()
	output.LastResort = true
	assert.Len(t, n1.MustPut(output), 2)
	assert.Equal(t, wire.Leaving, stateOf(s.survey(), n1), "with nowhere to go, it is not evacuated")

	s.Advice = wire.Advice{}
	assert.Equal(t, wire.Serving, stateOf(s.survey(), n1))
	n1.MustPut(nodetest.NewOutput(shuffle, 4, 10))
}

func TestEverySpotNodeCanGoAtOnce(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 5)
	spot := s.Nodes[:4]
	s.write(spot...)
	s.Advice = wire.Advice{}
	for _, node := range spot {
		s.Advice[node.Name] = wire.Traits{Spot: true}
	}
	s.surveyUntil("older data reaches the other node", func(r survey.Report) bool { return r.Nodes[4].Segments == len(s.outputs) })
	s.write(spot...)
	for _, output := range s.outputs {
		assert.True(t, s.Nodes[4].Serves(output))
	}
	eventually(t, "the orders are done", func() bool {
		return !slices.ContainsFunc(spot, func(n *nodetest.Node) bool { return n.Summary().CopiesOwed > 0 })
	})
	s.requireNoOrders()
}

func TestARolloutOfDisksThatDieWithTheProcessKeepsASingleCopy(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3, oneCopy, func(c *shufflenode.Config) { c.EvacuateOnExit = true })
	s.write(s.Nodes...)
	for _, node := range s.Nodes {
		node.Stop()
		require.Empty(t, node.Files())
		node.Start()
	}
	for _, output := range s.outputs {
		assert.Len(t, s.servers(output), 1)
	}
}

func TestPurgingOneNodeEndsNoApp(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	s.write(s.Nodes[0])
	require.NoError(t, s.Client.Purge(t.Context(), s.Nodes[0].URL))
	s.awaitCopies(2)
	assert.Empty(t, s.Nodes[0].Files())
}

func TestAPassingDiskErrorHoldsUpEvacuationAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 2, oneCopy)
	n1 := s.Nodes[0]
	s.write(n1)
	n1.FailDisk(failUnder("", "open", syscall.EMFILE))
	s.surveyUntil("no copy is usable", func(r survey.Report) bool { return r.Apps[0].Shuffles[0].UnderReplicated == len(s.outputs) })
	s.Advice = wire.Advice{"n1": {Leaving: true}}
	assert.Equal(t, len(s.outputs), s.survey().Nodes[0].SegmentsToMove)

	n1.FailDisk(nil)
	s.surveyUntil("the node is evacuated", func(r survey.Report) bool { return stateOf(r, n1) == wire.Evacuated })
	n1.Kill()
	s.awaitCopies(1)
}

func TestANodeIsNotEvacuatedJustBecauseAnotherIsRestarting(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 3)
	s.RepairAfter = time.Hour
	second, third := secondAndThird(s.Cluster)
	s.survey()
	third.Stop()
	s.Advice = wire.Advice{"n1": {Leaving: true}}
	assert.Equal(t, wire.Leaving, stateOf(s.survey(), s.Nodes[0]))
	third.Start()
	s.surveyUntil("the node is evacuated", func(r survey.Report) bool { return stateOf(r, s.Nodes[0]) == wire.Evacuated })
	assert.Equal(t, 2, second.Summary().Segments+third.Summary().Segments)
}

func TestSegmentsThatFitNowhereAreNotWrittenAndHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	s := startSurveyed(t, 2, func(c *shufflenode.Config) {
		if c.Name == "n2" {
			c.Store.Capacity = 2 << 20
		}
	})
	n1, n2 := s.Nodes[0], s.Nodes[1]
	var writes atomic.Int64
	n2.FailDisk(func(operation, _ string) error {
		if operation == "create" {
			writes.Add(1)
		}
		return nil
	})
	n2.Kill()
	for attempt := range int64(6) {
		n1.MustPut(nodetest.NewOutput(shuffle, attempt, 3<<20))
	}
	s.outputs = []nodetest.Output{nodetest.NewOutput(nodetest.Shuffle(1), 9, 10)}
	n1.MustPut(s.outputs[0])
	n2.Start()
	s.awaitCopies(2)
	assert.EqualValues(t, 1, writes.Load())
}

func TestSearchesOfManyShufflesGetPastANodeThatHangs(t *testing.T) {
	t.Parallel()
	cluster := nodetest.Start(t, 2, oneCopy)
	cluster.Nodes[1].Hang(true)
	var searching sync.WaitGroup
	for number := range int32(8) {
		output := nodetest.NewOutput(nodetest.Shuffle(16*number), 1, 10)
		cluster.Nodes[0].MustPut(output)
		for range 4 {
			searching.Go(func() {
				found, err := cluster.Client.Locate(t.Context(), cluster.Nodes[0].URL, output.ShuffleID, []int64{1, 2})
				assert.NoError(t, err)
				assert.Equal(t, wire.Locations{
					Found: []wire.Located{{Holders: []string{"n1"}, Attempts: []int64{1}}}, Missing: []int64{2}, Silent: []string{"n2"},
				}, found)
			})
		}
	}
	searching.Wait()
}
