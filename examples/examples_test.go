package examples

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/test/reference"
)

var tree = flag.String("tree", "unicode", "the part of the Go toolchain's source tree whose words to count; . is all")

// run also requires that the example leaves no file behind.
func run(t *testing.T, program string, args ...string) (stdout, stderr string, err error) {
	temp := t.TempDir()
	var out, log strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "TMPDIR="+temp), &out, &log
	err = command.Run()
	left, _ := os.ReadDir(temp)
	assert.Empty(t, left)
	return out.String(), log.String(), err
}

func TestExamples(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("CGO_ENABLED", "0") // It shares the build cache with make build.
	output, err := exec.Command("go", "build", "-o", bin, "./wordcount", "./terasort").CombinedOutput()
	require.NoError(t, err, "%s", output)
	countWords := func(t *testing.T, dir string) string {
		counts, log, err := run(t, filepath.Join(bin, "wordcount"), dir)
		require.NoError(t, err, log)
		assert.Empty(t, log)
		assert.NoError(t, reference.CheckWordCount(counts, dir))
		return counts
	}

	t.Run("GoSource", func(t *testing.T) {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		require.NoError(t, err)
		assert.Contains(t, countWords(t, filepath.Join(strings.TrimSpace(string(root)), "src", *tree)), "\nfunc\t")
	})
	t.Run("OddFiles", func(t *testing.T) {
		dir := t.TempDir()
		long := strings.Repeat("long", 1<<20)
		for name, content := range map[string]string{
			"empty": "", "no newline": "end", "crlf": "end\r\n\vend\f", "binary\xff": "\x00\xff\x85 a\u00a0b \x00", ".long": long + " " + long,
		} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		link := filepath.Join(t.TempDir(), "link")
		require.NoError(t, os.Symlink(dir, link))
		counts := countWords(t, link)
		assert.Equal(t, 5, strings.Count(counts, "\n"))
		assert.True(t, strings.Contains(counts, "end\t3\n") && strings.Contains(counts, long+"\t2\n"))
	})
	t.Run("NoFiles", func(t *testing.T) { assert.Empty(t, countWords(t, t.TempDir())) })
	t.Run("NoSuchDirectory", func(t *testing.T) {
		counts, log, err := run(t, filepath.Join(bin, "wordcount"), "nowhere")
		require.Error(t, err)
		assert.Empty(t, counts)
		assert.Contains(t, log, "nowhere: no such file")
	})
	t.Run("TeraSort", func(t *testing.T) {
		report, log, err := run(t, filepath.Join(bin, "terasort"), "100001")
		require.NoError(t, err, log)
		assert.NoError(t, reference.CheckTeraSort(report, 100_001))
	})
}
