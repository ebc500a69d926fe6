// Package reference checks what the Go examples print, by means that share no code with them.
package reference

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
)

// The line break after each file keeps its last word apart from the next file's first.
const coreutils = `set -o pipefail; export LC_ALL=C
find -H "$1" -type f -exec sed -s '$a\' {} + | tr -s '[:space:]' '\n' | sed '/^$/d' | sort | uniq -c`

// CheckWordCount compares the output of wordcount with what coreutils counts in a directory.
func CheckWordCount(output, dir string) error {
	counted, err := exec.Command("bash", "-c", coreutils, "bash", dir).Output()
	if err != nil {
		return fmt.Errorf("counting with coreutils: %w", err)
	}
	var want []string
	for line := range strings.Lines(string(counted)) {
		count, word, _ := strings.Cut(strings.Trim(line, " \n"), " ")
		want = append(want, word+"\t"+count+"\n")
	}
	slices.Sort(want)
	got := slices.Sorted(strings.Lines(output))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("wordcount has the line %.100q where coreutils has %.100q", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("wordcount has %d lines, and coreutils %d", len(got), len(want))
	}
	return nil
}

// CheckTeraSort requires partitions that follow each other, are about even, and hold all that was generated.
func CheckTeraSort(output string, records int) error {
	const maps, partitions = 4, 3
	var missing uint64
	record := make([]byte, 100)
	for index := range maps {
		random := rand.NewChaCha8([32]byte{byte(index)})
		for range (records + index) / maps {
			_, _ = random.Read(record)
			missing += uint64(crc32.ChecksumIEEE(record))
		}
	}
	var previous string
	left := records
	for line := range strings.Lines(output) {
		var first, last string
		var count int
		var checksum uint64
		if _, err := fmt.Sscanf(line, "keys %s to %s records %d checksum %d", &first, &last, &count, &checksum); err != nil {
			return fmt.Errorf("the line %q: %w", line, err)
		}
		if first <= previous || count > records/partitions*5/4 {
			return fmt.Errorf("a partition overlaps the one before it, or is too large: %s", line)
		}
		previous, left, missing = last, left-count, missing-checksum
	}
	if left != 0 || missing != 0 {
		return fmt.Errorf("the count is off by %d and the checksum by %d:\n%s", left, missing, output)
	}
	return nil
}
