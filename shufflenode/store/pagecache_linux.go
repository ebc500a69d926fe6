package store

import (
	"errors"
	"math/rand/v2"
	"os"

	"golang.org/x/sys/unix"
)

// stopReadAhead is for a file whose reads are large already. What the kernel would add gets evicted unread when memory is short.
func stopReadAhead(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_RANDOM) }

// hasLeftPageCache tries a byte of the file. It is a random one, since each try makes the kernel keep that page.
func hasLeftPageCache(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = unix.Preadv2(int(file.Fd()), [][]byte{{0}}, rand.Int64N(size), unix.RWF_NOWAIT)
	return errors.Is(err, unix.EAGAIN)
}
