package store

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// bootID changes when the machine restarts. It is empty where the system has none.
func bootID() []byte {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
}

// load adds a disk's segments to the catalog, before anything else uses the store.
func (s *Store) load(number uint8) {
	disk := s.disks[number]
	for _, item := range s.list(disk.dir) {
		if partial, _ := filepath.Match(partialPattern, item.Name()); partial {
			s.remove(filepath.Join(disk.dir, item.Name()))
		} else if id, ok := parseAppDir(item.Name()); ok && item.IsDir() {
			s.loadApp(number, id)
		}
	}
}

func (s *Store) loadApp(number uint8, id wire.AppID) {
	if s.apps[id] == nil {
		s.apps[id] = &app{heardAt: time.Now(), shuffles: map[int32]*shuffle{}}
	}
	app, dir := s.apps[id], s.disks[number].appDir(id)

	var info wire.AppInfo
	if text, err := os.ReadFile(filepath.Join(dir, appInfoName)); err == nil && json.Unmarshal(text, &info) == nil {
		app.info = info
	}

	// Nothing is synced, so files are known to be whole only if the page cache has lived since a clean stop.
	found := entry{disk: number, health: wire.Unverified}
	mark := filepath.Join(dir, closedMarkName)
	if closedIn, _ := os.ReadFile(mark); len(closedIn) > 0 && bytes.Equal(closedIn, bootID()) {
		found.health = wire.Sound
	}
	s.remove(mark)

	for _, item := range s.list(dir) {
		if shuffleNumber, ok := parseNumber(item.Name(), 31); ok && item.IsDir() {
			s.loadShuffle(app, wire.ShuffleID{AppID: id, Shuffle: int32(shuffleNumber)}, found)
		}
	}
}

func (s *Store) loadShuffle(app *app, id wire.ShuffleID, found entry) {
	shuffle := app.ensureShuffle(id.Shuffle)
	for _, item := range s.list(s.disks[found.disk].shuffleDir(id)) {
		attempt, mapIndex, ok := parseSegmentName(item.Name())
		stat, err := item.Info()
		if !ok || err != nil || !stat.Mode().IsRegular() {
			continue
		}
		key := wire.SegmentID{ShuffleID: id, Attempt: attempt}
		found.size, found.mapIndex = stat.Size(), mapIndex
		// A crash while a copy replaced another can leave both. The newer one is the better.
		if twin, exists := shuffle.segments[attempt]; exists {
			if twinStat, err := os.Stat(s.path(key, twin)); err == nil && twinStat.ModTime().After(stat.ModTime()) {
				s.remove(s.path(key, found))
				continue
			}
			s.remove(s.path(key, twin))
		}
		s.used.Add(found.size)
		s.put(shuffle, key, found)
	}
}

// markClosed spares the next start from verifying the apps whose segments are all sound.
func (s *Store) markClosed() {
	doubtful := map[wire.AppID]bool{}
	s.mu.Lock()
	for id, at := range s.entries() {
		if at.health != wire.Sound {
			doubtful[id.AppID] = true
		}
	}
	s.mu.Unlock()
	boot := bootID()
	for _, id := range s.appIDs() {
		for _, disk := range s.disks {
			if !doubtful[id] {
				_ = os.WriteFile(filepath.Join(disk.appDir(id), closedMarkName), boot, fileMode)
			}
		}
	}
}

func (s *Store) list(dir string) []fs.DirEntry {
	items, err := os.ReadDir(dir)
	if err != nil {
		s.config.Log.Error(err, "could not list a directory; its segments count as lost")
	}
	return items
}
