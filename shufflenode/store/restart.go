package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"shuffleboard.dev/shuffleboard/segment"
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
		if partialName.MatchString(item.Name()) {
			s.remove(filepath.Join(disk.dir, item.Name()))
		} else if id, ok := parseAppDir(item.Name()); ok && item.IsDir() {
			s.loadApp(number, id)
		}
	}
}

func (s *Store) loadApp(number uint8, id wire.AppID) {
	if s.apps[id] == nil {
		s.addApp(id)
	}
	app, dir := s.apps[id], s.disks[number].appDir(id)

	var info wire.AppInfo
	if text, err := os.ReadFile(filepath.Join(dir, appInfoName)); err == nil && json.Unmarshal(text, &info) == nil {
		app.info = info.Printable()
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
		stat, err := item.Info()
		if err != nil || !stat.Mode().IsRegular() {
			continue
		}
		if attempt, mapIndex, ok := parseSegmentName(item.Name()); ok {
			found.size, found.mapIndex = stat.Size(), mapIndex
			key := wire.SegmentID{ShuffleID: id, Attempt: attempt}
			if s.hasNewer(shuffle, key, stat) {
				s.remove(s.path(key, found))
				continue
			}
			s.count(app.tenant, found.size)
			s.remove(s.put(shuffle, key, found))
		} else if packName.MatchString(item.Name()) {
			s.loadPack(app, &Pack{shuffle: id, name: item.Name(), disk: found.disk, size: stat.Size(), origin: anyOrigin}, stat, found.health)
		}
	}
}

func (s *Store) loadPack(app *app, pack *Pack, stat fs.FileInfo, health wire.Health) {
	file, err := s.openPack(pack)
	if err != nil {
		s.config.Log.Error(err, "could not open a pack; its segments count as lost")
		if errors.Is(err, segment.ErrCorrupt) {
			s.remove(s.packPath(pack))
		} else {
			app.unopened = append(app.unopened, s.packPath(pack))
		}
		return
	}
	defer file.Release()
	shuffle := app.shuffles[pack.shuffle.Shuffle]
	for number, member := range file.Pack.Members {
		if key := (wire.SegmentID{ShuffleID: pack.shuffle, Attempt: member.Attempt}); !s.hasNewer(shuffle, key, stat) {
			s.remove(s.put(shuffle, key, pack.entry(number, member, health)))
		}
	}
	if pack.live == 0 {
		s.remove(s.packPath(pack))
	} else {
		s.count(app.tenant, pack.size)
	}
}

// hasNewer picks between two copies, which a crash can leave of a merge or of a repair. The newer one is the better.
func (s *Store) hasNewer(shuffle *shuffle, id wire.SegmentID, than fs.FileInfo) bool {
	twin, exists := shuffle.segments[id.Attempt]
	if !exists {
		return false
	}
	stat, err := os.Stat(s.path(id, twin))
	// A pack wins a tie, because it was synced.
	return err == nil && (stat.ModTime().After(than.ModTime()) || stat.ModTime().Equal(than.ModTime()) && twin.pack != nil)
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
