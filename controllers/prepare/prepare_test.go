package prepare_test

import (
	"os"
	"path/filepath"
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

func TestEmptyTouchesOnlyItsOwnersDirectory(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "app", "0"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "kept"), nil, 0o600))
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(dir, "link")))

	require.NoError(t, prepare.Empty(dir, os.Geteuid()+1))
	require.DirExists(t, filepath.Join(dir, "app", "0"))

	require.NoError(t, prepare.Empty(dir, os.Geteuid()))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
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
