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
	verifyBatch  = 1 << 14
)

// Doubt has a segment read and checked in the background. Until then it does not count as a safe copy.
func (s *Store) Doubt(id wire.SegmentID) {
	s.mu.Lock()
	defer s.unlock()
	s.doubt(id)
}

// doubt needs mu.
func (s *Store) doubt(id wire.SegmentID) {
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
	for batch := s.nextUnverified(); len(batch) > 0; batch = s.nextUnverified() {
		for _, id := range batch {
			if ctx.Err() != nil {
				return
			}
			s.verify(id, buffer)
		}
	}
}

func (s *Store) nextUnverified() (batch []wire.SegmentID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, at := range s.entries() {
		if at.health == unverified {
			if batch = append(batch, id); len(batch) == verifyBatch {
				break
			}
		}
	}
	return batch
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
		if s.doubtDiskOf(samples[number], number) {
			s.config.Log.Error(err, "checking every segment of a disk", "dir", s.disks[number].dir)
		}
	}
}

// doubtDiskOf does nothing if the sample has been removed or replaced since it was picked.
func (s *Store) doubtDiskOf(sample wire.SegmentID, disk uint8) (doubted bool) {
	s.mu.Lock()
	defer s.unlock()
	if at, held := s.lookUp(sample); !held || at.disk != disk {
		return false
	}
	for id, at := range s.entries() {
		if at.disk == disk {
			s.doubt(id)
		}
	}
	return true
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
