package store

import (
	"encoding/hex"
	"os"
	"path/filepath"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// Upload is a segment on its way to disk. Nothing can read it before Commit, and Close drops it unless it is committed.
type Upload struct {
	store  *Store
	header wire.Upload
	writer *segment.Writer
	file   *claimingFile
	disk   uint8
	// added is the entry of a commit that replaced nothing.
	added entry
}

// Begin starts an upload whose header is valid.
func (s *Store) Begin(header wire.Upload) (*Upload, error) {
	identity := segment.Identity{
		Shuffle: header.Shuffle, Attempt: header.Attempt, MapIndex: header.MapIndex, Partitions: header.Partitions,
	}
	if _, err := hex.Decode(identity.App[:], []byte(header.App)); err != nil {
		return nil, err
	}
	s.mu.Lock()
	err := s.admit(header.SegmentID)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	number, err := s.pickDisk(header.Length)
	if err != nil {
		return nil, err
	}
	file, err := s.createPartial(s.disks[number])
	if err != nil {
		return nil, err
	}
	newScratch := func() (segment.Scratch, error) { return s.createPartial(file.disk) }
	writer := segment.NewWriter(file, identity, header.Origin, newScratch)
	return &Upload{store: s, header: header, writer: writer, file: file, disk: number}, nil
}

// admit needs mu.
func (s *Store) admit(id wire.SegmentID) error {
	if err := s.admitApp(id.AppID); err != nil {
		return err
	}
	if through, removed := s.removedThrough.Peek(id.ShuffleID); removed && id.Attempt <= through {
		return wire.Refuse(wire.ShuffleRemoved, "shuffle %d was removed through attempt %d", id.Shuffle, through)
	}
	if _, replaces := s.lookUp(id); !replaces && s.segments.Load() >= s.config.MaxSegments {
		return wire.Refuse(wire.NoRoom, "the node is full: it holds its limit of %d segments", s.config.MaxSegments)
	}
	return nil
}

// Write takes the next piece of the chunks and the end mark.
func (u *Upload) Write(piece []byte) (int, error) { return u.writer.Write(piece) }

// ReadAt reads what has been written, also during a Write, and after Commit until Close.
func (u *Upload) ReadAt(buffer []byte, offset int64) (int, error) {
	return u.file.file.ReadAt(buffer, offset)
}

// Close ends the upload.
func (u *Upload) Close() {
	_ = u.writer.Close()
	_ = u.file.Close()
}

// Commit makes the segment readable in one step, and returns its size.
// A second commit of the same chunks replaces the first, which heals a damaged copy.
func (u *Upload) Commit() (int64, error) {
	footer, err := u.writer.Finish()
	if err != nil {
		return 0, err
	}
	s, id := u.store, u.header.SegmentID
	shuffle, unlock, err := s.lockShuffle(id.ShuffleID, func() error { return s.admit(id) })
	if err != nil {
		return 0, err
	}
	defer unlock()
	if err := s.refuseOtherBytes(id, footer); err != nil {
		return 0, err
	}

	added := entry{size: u.file.claimed, mapIndex: u.header.MapIndex, disk: u.disk}
	if err := u.file.keepAs(s.path(id, added)); err != nil {
		return 0, err
	}
	s.mu.Lock()
	old, replaces := shuffle.segments[id.Attempt]
	if s.put(shuffle, id, added); !replaces {
		u.added = shuffle.segments[id.Attempt]
	}
	s.unlock()
	if replaces && s.path(id, old) != s.path(id, added) {
		s.remove(s.path(id, old))
	}
	return added.size, nil
}

// Revoke undoes a commit, unless the store held the segment before it.
func (u *Upload) Revoke() {
	if u.added != (entry{}) {
		u.store.drop(u.header.SegmentID, u.added)
	}
}

func (s *Store) refuseOtherBytes(id wire.SegmentID, footer segment.Footer) error {
	held, err := s.Acquire(id)
	if err != nil {
		return nil // There is no copy, or one that is better replaced.
	}
	defer held.Release()
	if held.Footer != footer {
		return wire.Refuse(wire.Conflict, "%s is already stored with other bytes", id)
	}
	return nil
}

// claimingFile is a partial file that counts against the store's space, and goes on Close unless it is kept.
type claimingFile struct {
	store   *Store
	disk    *disk
	file    *os.File
	claimed int64
	kept    bool
}

func (s *Store) createPartial(disk *disk) (*claimingFile, error) {
	if err := s.config.FailIO("create", disk.dir); err != nil {
		return nil, disk.writeFailed(err)
	}
	file, err := os.CreateTemp(disk.dir, partialPattern)
	if err != nil {
		return nil, disk.writeFailed(err)
	}
	return &claimingFile{store: s, disk: disk, file: file}, nil
}

func (f *claimingFile) Write(piece []byte) (n int, err error) {
	if err := f.store.claim(f.disk, int64(len(piece))); err != nil {
		return 0, err
	}
	f.claimed += int64(len(piece))
	if err = f.store.config.FailIO("write", f.file.Name()); err == nil {
		n, err = f.file.Write(piece)
	}
	if err != nil {
		return n, f.disk.writeFailed(err)
	}
	return n, nil
}

func (f *claimingFile) Read(buffer []byte) (int, error) { return f.file.Read(buffer) }

func (f *claimingFile) Seek(offset int64, whence int) (int64, error) {
	return f.file.Seek(offset, whence)
}

func (f *claimingFile) keepAs(path string) error {
	err := f.store.config.FailIO("rename", path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), dirMode)
	}
	if err == nil {
		err = os.Rename(f.file.Name(), path)
	}
	if err != nil {
		return f.disk.writeFailed(err)
	}
	f.kept = true
	return nil
}

func (f *claimingFile) Close() error {
	if !f.kept {
		f.store.remove(f.file.Name())
		f.store.used.Add(-f.claimed)
	}
	return f.file.Close()
}
