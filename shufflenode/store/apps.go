package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// admitApp needs mu. It adds an app that the store has not heard of.
func (s *Store) admitApp(id wire.AppID) error {
	switch {
	case s.endedAt.Contains(id):
		return wire.Refuse(wire.AppEnded, "app %s has ended", id)
	case s.purged:
		return wire.Refuse(wire.Unavailable, "the node is being deleted")
	case s.apps[id] != nil:
		return nil
	case len(s.apps) >= maxApps:
		return wire.Refuse(wire.NoRoom, "the node is full: it serves its limit of %d apps", maxApps)
	}
	s.apps[id] = &app{heardAt: time.Now(), shuffles: map[int32]*shuffle{}}
	return nil
}

// lockApp keeps an app from ending. It gives up if admit, which runs under mu, fails before or after the wait.
func (s *Store) lockApp(id wire.AppID, admit func() error) (*app, error) {
	for {
		s.mu.Lock()
		err := admit()
		app := s.apps[id]
		s.mu.Unlock()
		if err != nil {
			return nil, err
		}
		app.dirs.RLock()
		s.mu.Lock()
		current := s.apps[id] == app
		s.mu.Unlock()
		if current {
			return app, nil
		}
		app.dirs.RUnlock()
	}
}

// lockShuffle gives the sole right to change a shuffle's files. Unlocking removes a shuffle that is left empty.
func (s *Store) lockShuffle(id wire.ShuffleID, admit func() error) (locked *shuffle, unlock func(), err error) {
	app, err := s.lockApp(id.AppID, admit)
	if err != nil {
		return nil, nil, err
	}
	for current := false; !current; {
		s.mu.Lock()
		locked = app.ensureShuffle(id.Shuffle)
		s.mu.Unlock()
		locked.dirs.Lock()
		s.mu.Lock()
		current, err = app.shuffles[id.Shuffle] == locked, admit()
		s.mu.Unlock()
		if !current {
			locked.dirs.Unlock()
		}
	}
	unlock = func() {
		s.dropIfEmpty(app, id, locked)
		locked.dirs.Unlock()
		app.dirs.RUnlock()
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return locked, unlock, nil
}

// known is the admit function of work that must not bring an app into being.
func (s *Store) known(id wire.AppID) func() error {
	return func() error {
		if s.apps[id] == nil {
			return ErrMissing
		}
		return nil
	}
}

// Renew notes that an app is live, and says which of its shuffles the store holds.
func (s *Store) Renew(id wire.AppID, info wire.AppInfo) (wire.Holdings, error) {
	app, err := s.lockApp(id, func() error { return s.admitApp(id) })
	if err != nil {
		return wire.Holdings{}, err
	}
	defer app.dirs.RUnlock()

	s.mu.Lock()
	saved := app.saved && app.info == info
	app.info, app.renewed, app.heardAt = info, true, time.Now()
	held := wire.Holdings{Shuffles: []wire.HeldShuffle{}}
	for number, shuffle := range app.shuffles {
		if len(shuffle.segments) > 0 {
			oldest := int64(math.MaxInt64)
			for attempt := range shuffle.segments {
				oldest = min(oldest, attempt)
			}
			held.Shuffles = append(held.Shuffles, wire.HeldShuffle{ID: number, OldestAttempt: oldest})
		}
	}
	s.mu.Unlock()

	// A full disk must not fail a renewal. The next one tries again.
	if !saved {
		saved = s.saveInfo(id, info) == nil
		s.mu.Lock()
		app.saved = saved
		s.mu.Unlock()
	}
	return held, nil
}

// saveInfo lets the survey find the driver's pod after a restart. A torn file only delays cleanup.
func (s *Store) saveInfo(id wire.AppID, info wire.AppInfo) error {
	text, err := json.Marshal(info)
	for _, disk := range s.disks {
		dir := disk.appDir(id)
		err = errors.Join(err, os.MkdirAll(dir, dirMode), os.WriteFile(filepath.Join(dir, appInfoName), text, fileMode))
	}
	return err
}

// RemoveShuffle deletes a shuffle's segments up to and including an attempt, and refuses them from now on.
func (s *Store) RemoveShuffle(id wire.ShuffleID, through int64) {
	s.mu.Lock()
	before, _ := s.removedThrough.Peek(id)
	s.removedThrough.Add(id, max(before, through))
	s.mu.Unlock()
	if shuffle, unlock, err := s.lockShuffle(id, s.known(id.AppID)); err == nil {
		defer unlock()
		s.removeSegments(id, shuffle, through)
	}
}

// EndApp deletes all of an app, and refuses it from now on.
func (s *Store) EndApp(id wire.AppID) {
	s.mu.Lock()
	if !s.endedAt.Contains(id) {
		s.endedAt.Add(id, time.Now())
	}
	s.mu.Unlock()
	s.deleteApp(id)
}

// deleteApp needs the app to be refused already.
func (s *Store) deleteApp(id wire.AppID) {
	s.mu.Lock()
	app := s.apps[id]
	s.mu.Unlock()
	if app == nil {
		return
	}
	app.dirs.Lock()
	defer app.dirs.Unlock()

	s.mu.Lock()
	shuffles := maps.Clone(app.shuffles)
	s.mu.Unlock()
	for number, shuffle := range shuffles {
		shuffleID := wire.ShuffleID{AppID: id, Shuffle: number}
		s.removeSegments(shuffleID, shuffle, math.MaxInt64)
		s.dropIfEmpty(app, shuffleID, shuffle)
	}
	for _, disk := range s.disks {
		s.remove(filepath.Join(disk.appDir(id), appInfoName))
		s.remove(disk.appDir(id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.apps, id)
}

// Purge deletes all data and takes no more. It ends no app: a survey would pass that on to nodes that still serve it.
func (s *Store) Purge() {
	s.mu.Lock()
	s.purged = true
	s.mu.Unlock()
	for _, id := range s.appIDs() {
		s.deleteApp(id)
	}
}

func (s *Store) appIDs() []wire.AppID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.apps))
}

func (s *Store) removeSegments(id wire.ShuffleID, shuffle *shuffle, through int64) {
	s.mu.Lock()
	attempts := slices.Collect(maps.Keys(shuffle.segments))
	s.mu.Unlock()
	for _, attempt := range attempts {
		if attempt <= through {
			key := wire.SegmentID{ShuffleID: id, Attempt: attempt}
			s.mu.Lock()
			at := shuffle.segments[attempt]
			s.forget(shuffle, key)
			s.unlock()
			s.remove(s.path(key, at))
		}
	}
}

// drop deletes one segment, unless another file has replaced the one meant.
func (s *Store) drop(id wire.SegmentID, meant entry) {
	shuffle, unlock, err := s.lockShuffle(id.ShuffleID, s.known(id.AppID))
	if err != nil {
		return
	}
	defer unlock()
	s.mu.Lock()
	current := shuffle.segments[id.Attempt].serial == meant.serial
	if current {
		s.forget(shuffle, id)
	}
	s.unlock()
	if current {
		s.remove(s.path(id, meant))
	}
}

func (s *Store) dropIfEmpty(app *app, id wire.ShuffleID, shuffle *shuffle) {
	s.mu.Lock()
	empty := len(shuffle.segments) == 0
	s.mu.Unlock()
	if !empty {
		return
	}
	// The directories go first: once the catalog forgets the shuffle, a commit may make them again.
	for _, disk := range s.disks {
		s.remove(disk.shuffleDir(id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(app.shuffles, id.Shuffle)
}

// remove deletes a file or an empty directory. What a broken disk keeps is found again at the next start.
func (s *Store) remove(path string) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.config.Log.Error(err, "could not delete")
	}
}
