package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sys/unix"
)

const (
	maxDisks = 64
	dirMode  = 0o700
	fileMode = 0o600
	// A disk that failed a write gets no uploads for this long, while the node has another.
	faultRest = 30 * time.Second
)

var errLocked = errors.New("is in use by another node, or is named twice")

type disk struct {
	dir string
	log logr.Logger
	// lock is the directory itself, so that an idle store leaves no file.
	lock      *os.File
	device    uint64
	lastFault atomic.Pointer[fault]
}

type fault struct {
	at    time.Time
	cause error
}

func openDisk(dir string, log logr.Logger) (*disk, error) {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	var stat unix.Stat_t
	if err := errors.Join(unix.Access(dir, unix.R_OK|unix.W_OK|unix.X_OK), unix.Stat(dir, &stat)); err != nil {
		return nil, fmt.Errorf("user %d cannot use the data directory %s: %w", os.Getuid(), dir, err)
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, fmt.Errorf("the data directory %s %w", dir, errLocked)
		}
		return nil, fmt.Errorf("locking the data directory %s: %w", dir, err)
	}
	return &disk{dir: dir, log: log, lock: lock, device: uint64(stat.Dev)}, nil //nolint:unconvert // Dev is signed on macOS.
}

// room is how many bytes the disk can take before it reaches the reserve.
func (d *disk) room(reserve Reserve) int64 {
	var stat unix.Statfs_t
	if err := unix.Statfs(d.dir, &stat); err != nil {
		d.noteFault(&fs.PathError{Op: "statfs", Path: d.dir, Err: err})
		return 0
	}
	// The kubelet evicts on free inodes too. Some file systems do not count them.
	if stat.Files > 0 && float64(stat.Ffree) <= float64(stat.Files)*reserve.Percent/100 {
		return 0
	}
	blockSize := float64(stat.Bsize)
	reserved := max(float64(reserve.Bytes), float64(stat.Blocks)*blockSize*reserve.Percent/100)
	return int64(max(0, float64(stat.Bavail)*blockSize-reserved))
}

func (d *disk) noteFault(cause error) {
	if d.recentFault() == nil {
		d.log.Error(cause, "a disk failed", "dir", d.dir)
	}
	d.lastFault.Store(&fault{time.Now(), cause})
}

func (d *disk) recentFault() error {
	if last := d.lastFault.Load(); last != nil && time.Since(last.at) < faultRest {
		return last.cause
	}
	return nil
}
