package soak_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	shuffles = 4
	// Only killInMerge writes to this shuffle, so that it has the pauses that start a merge.
	mergedShuffle = shuffles - 1
	partitions    = 6
)

// model is what a driver would know.
type model struct {
	mu             sync.Mutex
	app            int
	lastAttempt    int64
	live           map[int64]acknowledged
	removedThrough map[wire.ShuffleID]int64
	counts         struct{ Acknowledged, SingleCopies, LostWithTheirOnlyCopy, WholeReads, DamagedReads, Removals, OnlyInBucket int }
}

type acknowledged struct {
	nodetest.Output
	// holders is nil once the segment has been seen with all its copies.
	holders []string
}

func newModel() *model {
	m := &model{}
	m.nextApp()
	return m
}

func (m *model) nextApp() {
	m.app++
	m.live, m.removedThrough = map[int64]acknowledged{}, map[wire.ShuffleID]int64{}
}

func (m *model) pickShuffle(random *rand.Rand) wire.ShuffleID {
	return m.shuffle(random.Int32N(shuffles))
}

func (m *model) shuffle(number int32) wire.ShuffleID {
	return wire.ShuffleID{AppID: nodetest.App(m.app), Shuffle: number}
}

func (m *model) newOutput(random *rand.Rand) nodetest.Output {
	sizes := make([]int, partitions)
	for i := range sizes {
		sizes[i] = random.IntN([]int{1, 1, 300, 300, 300, 5000, 150_000}[random.IntN(7)])
	}
	if random.IntN(40) == 0 {
		sizes[random.IntN(partitions)] = segment.MaxChunkPayload + random.IntN(1000)
	}
	return nodetest.NewOutput(m.shuffle(random.Int32N(mergedShuffle)), m.nextAttempt(), sizes...)
}

func (m *model) nextAttempt() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastAttempt++
	return m.lastAttempt
}

func (m *model) acknowledge(output nodetest.Output, holders []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Acknowledged++
	if len(holders) == 1 {
		m.counts.SingleCopies++
	}
	if output.Attempt > m.removedThrough[output.ShuffleID] {
		m.live[output.Attempt] = acknowledged{output, holders}
	}
}

func (m *model) remove(random *rand.Rand) (shuffle wire.ShuffleID, through int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shuffle = m.pickShuffle(random)
	m.counts.Removals++
	m.removedThrough[shuffle] = m.lastAttempt
	maps.DeleteFunc(m.live, func(_ int64, a acknowledged) bool { return a.ShuffleID == shuffle })
	return shuffle, m.lastAttempt
}

// sample picks live outputs of one shuffle.
func (m *model) sample(random *rand.Rand, most int) (outputs []nodetest.Output) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shuffle := m.pickShuffle(random)
	for _, attempt := range slices.Sorted(maps.Keys(m.live)) {
		if m.live[attempt].ShuffleID == shuffle {
			outputs = append(outputs, m.live[attempt].Output)
		}
	}
	random.Shuffle(len(outputs), func(i, j int) { outputs[i], outputs[j] = outputs[j], outputs[i] })
	return outputs[:min(most, len(outputs))]
}

// judge fails on an answer that a reader would accept and that is not what was written.
func (m *model) judge(output nodetest.Output, wanted wire.ReadRange, answer nodetest.Answer) (whole bool, err error) {
	if answer.Attempt != output.Attempt {
		return false, fmt.Errorf("asked for %s and got attempt %d", output.SegmentID, answer.Attempt)
	}
	if answer.Status != wire.Found {
		return false, nil
	}
	whole = bytes.Equal(answer.Chunks, output.Chunks(wanted.First, wanted.End))
	if !whole && passesChecksums(output, answer.Chunks) {
		return false, fmt.Errorf("partitions %d to %d of %s have wrong bytes that pass for right", wanted.First, wanted.End, output.SegmentID)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if whole {
		m.counts.WholeReads++
	} else {
		m.counts.DamagedReads++
	}
	return whole, nil
}

func passesChecksums(output nodetest.Output, chunks []byte) bool {
	checker := segment.NewWriter(io.Discard, segment.Identity{Attempt: output.Attempt, Partitions: output.Partitions}, "", nil)
	_, err := checker.Write(segment.AppendEndMark(chunks, int64(len(chunks))))
	if err == nil {
		_, err = checker.Finish()
	}
	return err == nil
}
