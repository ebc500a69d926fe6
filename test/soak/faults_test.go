package soak_test

import (
	"errors"
	"os"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
)

const brokenSuffix = ".broken"

// inject draws a fault, and says whether it could be applied. Only the victim loses data.
func (r *run) inject(victim *nodetest.Node) (name string, applied bool) {
	node := r.pick(r.random)
	if r.random.IntN(3) == 0 {
		r.revive(node)
		return "", false
	}
	faults := []struct {
		name  string
		apply func() bool
	}{
		{"kill", func() bool { return whileRunning(node, node.Kill) }},
		{"kill and restart", func() bool { return whileRunning(node, func() { node.Kill(); r.revive(node) }) }},
		{"hang", func() bool { return whileRunning(node, func() { node.Hang(true) }) }},
		{"partition", func() bool { return whileRunning(node, func() { node.Partition(true) }) }},
		{"disk error", func() bool { return r.breakDisk(victim) }},
		{"changed byte", func() bool { return r.damageFile(victim, r.changeByte) }},
		{"deleted file", func() bool { return r.damageFile(victim, func(path string, _ int64) error { return os.Remove(path) }) }},
		{"power cut, torn file", func() bool {
			victim.Kill()
			r.damageFile(victim, os.Truncate)
			return true
		}},
		{"empty disk", func() bool {
			victim.Kill()
			r.mendDisks(victim)
			return os.RemoveAll(victim.Config.Store.Dirs[r.random.IntN(2)]) == nil
		}},
	}
	if r.objects != nil && r.random.IntN(8) == 0 {
		return r.objects.inject(r.random), true
	}
	fault := faults[r.random.IntN(len(faults))]
	return fault.name, fault.apply()
}

// killInMerge writes enough for a merge to a healed cluster, and kills the node within moments of the merge's start.
func (r *run) killInMerge() {
	node := r.pick(r.random)
	for range 14 {
		output := nodetest.TinyBlocks(r.model.shuffle(mergedShuffle), r.model.nextAttempt())
		if commit, err := node.Put(r.t.Context(), output); err == nil {
			r.model.acknowledge(output, commit.Holders)
		}
	}
	// A node that is short of room does not merge.
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		if node.IsWriting() {
			time.Sleep(time.Duration(r.random.IntN(2000)) * time.Microsecond)
			r.injected["kill in a merge"]++
			break
		}
	}
	node.Kill()
	node.Start()
	r.surveyUntilNil(func() error {
		if r.objects == nil && len(node.FilesOfKind(".pack")) == 0 {
			return errors.New("the merge did not happen after the restart either")
		}
		return r.Client.Ready(r.t.Context(), node.URL)
	})
}

func whileRunning(node *nodetest.Node, fault func()) bool {
	running := node.Running()
	if running {
		fault()
	}
	return running
}

// breakDisk puts a plain file where the first disk was, so that every operation on it fails.
func (r *run) breakDisk(node *nodetest.Node) bool {
	dir := node.Config.Store.Dirs[0]
	if _, err := os.Stat(dir + brokenSuffix); err == nil || os.Rename(dir, dir+brokenSuffix) != nil {
		return false
	}
	// The daemon may have made the directory again in between, which is a disk swapped for an empty one.
	_ = os.WriteFile(dir, nil, 0o600)
	return true
}

// mendDisks needs a node that is stopped.
func (r *run) mendDisks(node *nodetest.Node) {
	dir := node.Config.Store.Dirs[0]
	if _, err := os.Stat(dir + brokenSuffix); err == nil {
		require.NoError(r.t, os.RemoveAll(dir))
		require.NoError(r.t, os.Rename(dir+brokenSuffix, dir))
	}
}

// damageFile applies damage at a random offset of a random segment or pack. The daemon may remove the file first.
func (r *run) damageFile(node *nodetest.Node, damage func(path string, offset int64) error) bool {
	segments := node.FilesOfKind([]string{".seg", ".seg", ".pack"}[r.random.IntN(3)])
	if len(segments) == 0 {
		return false
	}
	path := segments[r.random.IntN(len(segments))]
	stat, err := os.Stat(path)
	if err != nil || stat.Size() == 0 {
		return false
	}
	offset := r.random.Int64N(stat.Size())
	if r.random.IntN(3) == 0 {
		offset = stat.Size() - 1 - offset%200 // The index and the footer.
	}
	return damage(path, offset) == nil
}

func (r *run) changeByte(path string, offset int64) error {
	return nodetest.ChangeByte(path, offset, byte(1+r.random.IntN(255)))
}

func (r *run) revive(node *nodetest.Node) {
	node.Hang(false)
	node.Partition(false)
	if !node.Running() {
		node.Start()
	}
}

func (r *run) heal() {
	r.objects.heal()
	for _, node := range r.Nodes {
		if _, err := os.Stat(node.Config.Store.Dirs[0] + brokenSuffix); err == nil {
			node.Kill()
			r.mendDisks(node)
		}
		r.revive(node)
	}
}
