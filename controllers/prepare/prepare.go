// Package prepare is the work of the helper containers, whose image has no shell.
package prepare

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"shuffleboard.dev/shuffleboard/shufflenode/store"
)

// ParentOf is where a pod mounts the directory above one of its hostPaths.
func ParentOf(mount string) string { return mount + "-parent" }

// Volume hands a directory that the kubelet has just made to the daemon's user. It never descends, and it refuses
// a directory with anything in it, so no file of anyone else can change hands or be taken for shuffle data.
func Volume(path string, owner int) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	switch uid := int(info.Sys().(*syscall.Stat_t).Uid); uid {
	case owner:
		return nil
	case os.Geteuid():
	default:
		return fmt.Errorf("%s belongs to user %d: choose another hostPath", path, uid)
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if names, err := dir.Readdirnames(1); err == nil {
		return fmt.Errorf("%s holds files that are not Shuffleboard's, such as %q: choose another hostPath", path, names[0])
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	if err := checkNotLinked(path, info); err != nil {
		return err
	}
	if err := dir.Chmod(0o700); err != nil {
		return err
	}
	return dir.Chown(owner, owner)
}

// checkNotLinked finds the directory in its parent. The kubelet follows a symbolic link, which could lead anywhere.
func checkNotLinked(path string, info os.FileInfo) error {
	entries, err := os.ReadDir(ParentOf(path))
	if err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		other, err := entry.Info()
		return err == nil && os.SameFile(info, other)
	}) {
		return fmt.Errorf("%s is a symbolic link on the node: remove it, and name the disk itself as the hostPath", path)
	}
	return err
}

// Empty removes the shuffle data in a directory, if that belongs to the owner. Many images share one user, so what
// else is there stays.
func Empty(path string, owner int) error {
	info, err := os.Stat(path)
	if err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		return err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if store.Owns(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(path, entry.Name())))
		}
	}
	return err
}

// Plugin copies the jar to where a Spark container, which runs as any user, can read it.
func Plugin(from, to string) error {
	jar, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, jar, 0o644), os.Chmod(to, 0o644))
}
