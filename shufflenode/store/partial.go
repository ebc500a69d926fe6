package store

import (
	"os"
	"path/filepath"

	"shuffleboard.dev/shuffleboard/segment"
)

// claimingFile is a partial file that counts against the store's space, and goes on Close unless it is kept.
type claimingFile struct {
	store *Store
	disk  *disk
	// tenant is nil for a file that needs no room, because it serves to make some.
	tenant  *tenant
	file    *os.File
	claimed int64
	kept    bool
}

// scratch makes a temporary file, also on a store that is full.
func (s *Store) scratch() (segment.Scratch, error) {
	return s.createPartial(s.disks[s.pickDisk(0)], nil)
}

func (s *Store) createPartial(disk *disk, tenant *tenant) (*claimingFile, error) {
	if err := s.config.FailIO("create", disk.dir); err != nil {
		return nil, disk.writeFailed(err)
	}
	file, err := os.CreateTemp(disk.dir, partialPattern)
	if err != nil {
		return nil, disk.writeFailed(err)
	}
	return &claimingFile{store: s, disk: disk, tenant: tenant, file: file}, nil
}

func (f *claimingFile) Write(piece []byte) (n int, err error) {
	if err := f.store.claim(f.disk, f.tenant, int64(len(piece))); err != nil {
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
		f.store.count(f.tenant, -f.claimed)
	}
	return f.file.Close()
}
