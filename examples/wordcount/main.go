// Wordcount prints each word of the files beneath a directory, a tab, and how often the word occurs.
// A word is any run of bytes between ASCII white space. Like find -type f, it follows no link beneath the directory.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"shuffleboard.dev/shuffleboard/client"
	"shuffleboard.dev/shuffleboard/examples/internal/job"
)

var shuffle = client.Shuffle{Maps: 4, Partitions: 2, Mode: client.HashMode, Combine: client.Sum, Compress: true}

func main() {
	job.Job{Argument: "DIR", Shuffle: shuffle, Map: countFiles, Reduce: printCounts}.Main()
}

// countFiles takes the files whose paths hash to this map.
func countFiles(dir string, index int, out *client.Writer) error {
	one, buffer := binary.BigEndian.AppendUint64(nil, 1), make([]byte, 64<<10)
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if crc32.ChecksumIEEE([]byte(path))%uint32(shuffle.Maps) != uint32(index) {
			return nil
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		words := bufio.NewScanner(file)
		words.Buffer(buffer, client.MaxRecordSize)
		words.Split(scanWord)
		for words.Scan() {
			if err := out.Write(words.Bytes(), one); err != nil {
				return err
			}
		}
		return words.Err()
	})
}

// scanWord differs from bufio.ScanWords in that it does not decode UTF-8.
func scanWord(data []byte, atEOF bool) (advance int, word []byte, err error) {
	start := 0
	for i, b := range data {
		if b == ' ' || '\t' <= b && b <= '\r' {
			if i > start {
				return i + 1, data[start:i], nil
			}
			start++
		}
	}
	if atEOF && start < len(data) {
		return len(data), data[start:], nil
	}
	return start, nil, nil
}

func printCounts(ctx context.Context, in client.Input, out io.Writer) error {
	for total, err := range in.Aggregate(ctx, client.Sum) {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\t%d\n", total.Key, binary.BigEndian.Uint64(total.Value))
	}
	return nil
}
