package prepare_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/controllers/prepare"
)

func TestVolumeLeavesOtherFilesAlone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "passwd"), nil, 0o644))
	before, err := os.Stat(dir)
	require.NoError(t, err)

	require.ErrorContains(t, prepare.Volume(dir, os.Geteuid()+1), `files that are not Shuffleboard's, such as "passwd"`)
	require.NoError(t, prepare.Volume(dir, os.Geteuid()), "a restart finds the daemon's own files")

	after, err := os.Stat(dir)
	require.NoError(t, err)
	require.Equal(t, before.Mode(), after.Mode())
	require.EqualValues(t, os.Geteuid(), after.Sys().(*syscall.Stat_t).Uid)
}

func TestVolumeFollowsNoLink(t *testing.T) {
	// The link named mount stands for the pod's view of whatever the kubelet found at the hostPath.
	mount, elsewhere := filepath.Join(t.TempDir(), "0"), t.TempDir()
	parent := prepare.ParentOf(mount)
	require.NoError(t, os.Mkdir(parent, 0o755))
	require.NoError(t, os.Chmod(elsewhere, 0o755))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(parent, "default")))
	require.NoError(t, os.Symlink(filepath.Join(parent, "default"), mount))

	require.ErrorContains(t, prepare.Volume(mount, os.Geteuid()+1), "is a symbolic link")
	untouched, err := os.Stat(elsewhere)
	require.NoError(t, err)
	require.EqualValues(t, 0o755, untouched.Mode().Perm())

	require.NoError(t, os.Remove(filepath.Join(parent, "default")))
	require.NoError(t, os.Rename(elsewhere, filepath.Join(parent, "default")))
	if err := prepare.Volume(mount, os.Geteuid()+1); err != nil {
		require.ErrorIs(t, err, os.ErrPermission, "only root may give a directory away")
	}
	taken, err := os.Stat(mount)
	require.NoError(t, err)
	require.EqualValues(t, 0o700, taken.Mode().Perm())
}

func TestEmptyRemovesOnlyShuffleData(t *testing.T) {
	dir, elsewhere, app := t.TempDir(), t.TempDir(), "etl."+strings.Repeat("a", 32)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, app, "0"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "theirs.db"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "kept"), nil, 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "x"+app)))

	require.NoError(t, prepare.Empty(dir, os.Geteuid()+1))
	require.DirExists(t, filepath.Join(dir, app, "0"))

	require.NoError(t, prepare.Empty(dir, os.Geteuid()))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, "theirs.db", left[0].Name())
	require.FileExists(t, filepath.Join(elsewhere, "kept"))
}

func TestPluginIsReadableByAnyUserAndSurvivesARerun(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "from.jar"), filepath.Join(t.TempDir(), "to.jar")
	require.NoError(t, os.WriteFile(from, []byte("jar"), 0o400))
	require.NoError(t, os.WriteFile(to, []byte("half of an earlier copy"), 0o600))

	require.NoError(t, prepare.Plugin(from, to))

	copied, err := os.ReadFile(to)
	require.NoError(t, err)
	require.Equal(t, "jar", string(copied))
	info, err := os.Stat(to)
	require.NoError(t, err)
	require.EqualValues(t, 0o644, info.Mode())
}
