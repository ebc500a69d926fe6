package store

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	probeEvery   = 5 * time.Second
	verifyBuffer = 256 << 10
)

// Doubt has a segment read and checked in the background. Until then it does not count as a safe copy.
func (s *Store) Doubt(id wire.SegmentID) {
	s.mu.Lock()
	defer s.unlock()
	if at, ok := s.lookUp(id); ok && at.health == sound {
		s.setHealth(id, at, unverified)
		s.files.evict(id)
		select {
		case s.doubts <- struct{}{}:
		default:
		}
	}
}

// setHealth needs mu, and leaves alone a file that has replaced the one meant.
func (s *Store) setHealth(id wire.SegmentID, meant entry, to health) {
	if at, ok := s.lookUp(id); ok && at.serial == meant.serial {
		at.health = to
		shuffle := s.shuffle(id.ShuffleID)
		shuffle.segments[id.Attempt], shuffle.inventory = at, nil
	}
}

// check verifies doubted segments, one at a time, until the context ends.
func (s *Store) check(ctx context.Context) {
	probe := time.NewTicker(probeEvery)
	defer probe.Stop()
	for {
		s.verifyDoubted(ctx)
		for doubted := false; !doubted; {
			select {
			case <-ctx.Done():
				return
			case <-s.doubts:
				doubted = true
			case <-probe.C:
				s.probeDisks()
			}
		}
	}
}

func (s *Store) verifyDoubted(ctx context.Context) {
	buffer := make([]byte, verifyBuffer)
	for _, id := range s.matching(func(e entry) bool { return e.health == unverified }) {
		if ctx.Err() != nil {
			return
		}
		s.verify(id, buffer)
	}
}

func (s *Store) verify(id wire.SegmentID, buffer []byte) {
	s.mu.Lock()
	at, exists := s.lookUp(id)
	s.mu.Unlock()
	if !exists {
		return
	}
	file, err := s.open(id, at)
	if err == nil {
		err = file.Verify(buffer)
		file.Release()
	}
	if errors.Is(err, fs.ErrNotExist) {
		s.dropVanished(id, at)
		return
	}
	verdict := sound
	if err != nil {
		s.config.Log.Error(err, "a copy is damaged", "segment", id.String())
		verdict = damaged
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setHealth(id, at, verdict)
}

func (s *Store) dropVanished(id wire.SegmentID, meant entry) {
	shuffle, unlock, err := s.lockShuffle(id.ShuffleID, s.known(id.AppID))
	if err != nil {
		return
	}
	defer unlock()
	s.mu.Lock()
	defer s.unlock()
	if shuffle.segments[id.Attempt].serial == meant.serial {
		s.forget(shuffle, id)
	}
}

// probeDisks finds a disk that has failed or been wiped while nobody reads it, by looking for one segment on each.
func (s *Store) probeDisks() {
	samples := map[uint8]wire.SegmentID{}
	paths := map[uint8]string{}
	s.mu.Lock()
	for id, at := range s.entries() {
		if _, sampled := samples[at.disk]; !sampled && at.health == sound {
			samples[at.disk], paths[at.disk] = id, s.path(id, at)
			if len(samples) == len(s.disks) {
				break
			}
		}
	}
	s.mu.Unlock()

	for number, path := range paths {
		_, err := os.Stat(path)
		if err = errors.Join(err, s.config.FailIO("open", path)); err == nil {
			continue
		}
		s.mu.Lock()
		at, held := s.lookUp(samples[number])
		s.mu.Unlock()
		if held && at.disk == number {
			s.config.Log.Error(err, "checking every segment of a disk", "dir", s.disks[number].dir)
			for _, id := range s.matching(func(e entry) bool { return e.disk == number }) {
				s.Doubt(id)
			}
		}
	}
}

// entries needs mu. Its order is random.
func (s *Store) entries() iter.Seq2[wire.SegmentID, entry] {
	return func(yield func(wire.SegmentID, entry) bool) {
		for appID, app := range s.apps {
			for number, shuffle := range app.shuffles {
				for attempt, at := range shuffle.segments {
					if !yield(wire.SegmentID{ShuffleID: wire.ShuffleID{AppID: appID, Shuffle: number}, Attempt: attempt}, at) {
						return
					}
				}
			}
		}
	}
}

func (s *Store) matching(match func(entry) bool) []wire.SegmentID {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []wire.SegmentID
	for id, at := range s.entries() {
		if match(at) {
			ids = append(ids, id)
		}
	}
	return ids
}
