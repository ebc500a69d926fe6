package store

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// A store with less room than this reports itself full, although a small segment may still fit.
	fullBelow = 1 << 20
	// lastBlock is what a file can take beyond its size. The kubelet counts it against an emptyDir's limit.
	lastBlock = 4096
)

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

// pickDisk takes turns among the disks that work, fit the length, and have at least half the room of the emptiest.
func (s *Store) pickDisk(length int64) uint8 {
	rooms := make([]int64, len(s.disks))
	for i, disk := range s.disks {
		if rooms[i] = disk.room(s.config.MinFree); rooms[i] < length {
			rooms[i] = 0
		} else if disk.recentFault() != nil {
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
func (s *Store) claim(disk *disk, tenant *tenant, bytes int64) error {
	if s.count(tenant, bytes); tenant == nil {
		return nil
	}
	err := s.checkRoom(disk, tenant, bytes, 0)
	if err != nil {
		s.count(tenant, -bytes)
	}
	return err
}

func (s *Store) count(tenant *tenant, bytes int64) {
	if s.used.Add(bytes); tenant != nil {
		tenant.bytes.Add(bytes)
	}
}

// checkRoom refuses unless the disk can take the unwritten bytes, and the capacity and the quota the unclaimed ones.
func (s *Store) checkRoom(disk *disk, tenant *tenant, unwritten, unclaimed int64) error {
	onDisk := disk.room(s.config.MinFree)
	if onDisk < unwritten {
		return wire.Refuse(wire.NoRoom, "the disk is full: the segment does not fit above its minimum free space of %s", s.config.MinFree)
	}
	if s.leftOfCapacity() < unclaimed {
		return wire.Refuse(wire.NoRoom, "the node is full: the segment does not fit in its capacity of %d bytes", s.config.Capacity)
	}
	// One disk's room is usually enough to tell, which spares a look at the others.
	if s.allowance(tenant, min(onDisk, s.leftOfCapacity())) >= unclaimed {
		return nil
	}
	return s.checkQuota(tenant, unclaimed)
}

func (s *Store) leftOfCapacity() int64 {
	if s.config.Capacity == 0 {
		return math.MaxInt64
	}
	return s.config.Capacity - s.used.Load() - s.storedFiles.Load()*lastBlock
}

// room counts a file system once, however many of the directories are on it.
func (s *Store) room() int64 {
	byDevice := map[uint64]int64{}
	for _, disk := range s.disks {
		byDevice[disk.device] = max(byDevice[disk.device], disk.room(s.config.MinFree))
	}
	var room int64
	for _, onDevice := range byDevice {
		room += onDevice
	}
	return max(0, min(room, s.leftOfCapacity()))
}

// writeFailed turns a disk's error into a refusal, and steers uploads away from a disk that is broken.
func (d *disk) writeFailed(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return wire.Refuse(wire.NoRoom, "the disk is full: %v", err)
	}
	d.noteFault(err)
	return wire.Refuse(wire.Internal, "a disk failed: %v", err)
}
