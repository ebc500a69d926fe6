package store

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"shuffleboard.dev/shuffleboard/wire"
)

// A store with less room than this reports itself full, although a small segment may still fit.
const fullBelow = 1 << 20

// Reserve is the space that must stay free on each disk: the larger of the two.
type Reserve struct {
	Bytes   int64
	Percent float64
}

func (r Reserve) String() string {
	if r.Percent > 0 {
		return fmt.Sprintf("%g%%", r.Percent)
	}
	return fmt.Sprintf("%d bytes", r.Bytes)
}

// pickDisk takes turns among the disks that work and have at least half the room of the emptiest.
func (s *Store) pickDisk() uint8 {
	rooms := make([]int64, len(s.disks))
	for i, disk := range s.disks {
		rooms[i] = disk.room(s.config.MinFree)
		if disk.recentFault() != nil {
			rooms[i] = min(rooms[i], 1)
		}
	}
	most := slices.Max(rooms)
	for turn := s.nextDisk.Add(1); ; turn++ {
		if i := turn % uint64(len(rooms)); 2*rooms[i] >= most {
			return uint8(i)
		}
	}
}

// claim counts bytes as used before they are written.
func (s *Store) claim(disk *disk, bytes int64) error {
	if disk.room(s.config.MinFree) < bytes {
		return wire.Refuse(wire.NoRoom, "the disk is full: it has reached its minimum free space of %s", s.config.MinFree)
	}
	if used := s.used.Add(bytes); s.config.Capacity > 0 && used > s.config.Capacity {
		s.used.Add(-bytes)
		return wire.Refuse(wire.NoRoom, "the node is full: it has reached its capacity of %d bytes", s.config.Capacity)
	}
	return nil
}

// room counts a file system once, however many of the directories are on it.
func (s *Store) room() int64 {
	var room int64
	counted := map[uint64]bool{}
	for _, disk := range s.disks {
		if !counted[disk.device] {
			counted[disk.device] = true
			room += disk.room(s.config.MinFree)
		}
	}
	if s.config.Capacity > 0 {
		return max(0, min(room, s.config.Capacity-s.used.Load()))
	}
	return room
}

// writeFailed turns a disk's error into a refusal, and steers uploads away from a disk that is broken.
func (s *Store) writeFailed(disk *disk, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return wire.Refuse(wire.NoRoom, "the disk is full: %v", err)
	}
	if disk.recentFault() == nil {
		s.config.Log.Error(err, "a disk failed a write", "dir", disk.dir)
	}
	disk.lastFault.Store(&fault{time.Now(), err})
	return wire.Refuse(wire.Internal, "a disk failed: %v", err)
}
