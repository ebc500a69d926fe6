package client

import (
	"fmt"
	"slices"
	"sync"
)

// Task names a map to run.
type Task struct {
	// Map is from 0 to Shuffle.Maps-1.
	Map int
	// Epoch comes from [Tracker.Missing]. Without a tracker it can stay 0.
	Epoch uint32
}

// LostError says that some maps must run again before a read can succeed. It can travel as JSON.
// Whatever the read has yielded is incomplete.
type LostError struct {
	Shuffle int `json:"shuffle"`
	// Maps is in rising order.
	Maps []int `json:"maps"`
	// Attempts has the lost attempt of each map, or -1 if the reader had no status for it.
	Attempts []int64 `json:"attempts"`
	Cause    string  `json:"cause"`
}

func (e *LostError) Error() string {
	const maxListed = 20
	maps := fmt.Sprint(e.Maps[:min(len(e.Maps), maxListed)])
	if len(e.Maps) > maxListed {
		maps += fmt.Sprintf(" and %d more", len(e.Maps)-maxListed)
	}
	return fmt.Sprintf("maps %s of shuffle %d must run again: %s", maps, e.Shuffle, e.Cause)
}

// Tracker gathers the statuses of one shuffle, and knows which maps have yet to run. It is safe for concurrent use.
type Tracker struct {
	shuffle int

	mu    sync.Mutex
	epoch uint32
	maps  []trackedMap
}

type trackedMap struct {
	status *Status
	// lostIn is the epoch that began when the map's output was last lost.
	lostIn uint32
}

// NewTracker starts with every map missing.
func NewTracker(shuffle Shuffle) *Tracker {
	return &Tracker{shuffle: shuffle.ID, maps: make([]trackedMap, max(shuffle.Maps, 0))}
}

// Missing lists the maps that have no status, as tasks of the current epoch.
func (t *Tracker) Missing() []Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	var tasks []Task
	for index, tracked := range t.maps {
		if tracked.status == nil {
			tasks = append(tasks, Task{index, t.epoch})
		}
	}
	return tasks
}

// Add says whether it kept the status. It ignores one of another shuffle, and one whose task is from before the map's
// latest loss. It keeps the first of two attempts at a map, so that all readers see the same.
func (t *Tracker) Add(status Status) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(status.holders) == 0 || status.shuffle != t.shuffle || status.maps != len(t.maps) {
		return false
	}
	tracked := &t.maps[status.task.Map]
	if tracked.status != nil || status.task.Epoch < tracked.lostIn {
		return false
	}
	tracked.status = &status
	return true
}

// Lose drops the statuses that a reader found lost, and starts a new epoch. A late report, of attempts that have been
// replaced since, changes nothing.
func (t *Tracker) Lose(lost *LostError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.epoch + 1
	for i, index := range lost.Maps {
		if lost.Shuffle != t.shuffle || index < 0 || index >= len(t.maps) || i >= len(lost.Attempts) {
			continue
		}
		if status := t.maps[index].status; status != nil && status.attempt == lost.Attempts[i] {
			t.maps[index], t.epoch = trackedMap{lostIn: next}, next
		}
	}
}

// Statuses lists those that it has, in map order.
func (t *Tracker) Statuses() []Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	statuses := make([]Status, 0, len(t.maps))
	for _, tracked := range t.maps {
		if tracked.status != nil {
			statuses = append(statuses, *tracked.status)
		}
	}
	return slices.Clip(statuses)
}
