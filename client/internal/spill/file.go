// Package spill keeps runs of ordered records in temporary files, and merges them.
package spill

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// File is one run: its records, then an index with the partition and the length of each block, as varints.
// It has no name, so it goes with its descriptor however the process ends.
type File struct {
	file        *os.File
	data, index section
	// largest is the size of the largest record, which a reader must hold whole.
	largest int
}

// section is a part of a file, with its checksum.
type section struct {
	offset, length int64
	checksum       uint32
}

// Create starts an empty run.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, "shuffleboard-spill-")
	if err != nil {
		return nil, fmt.Errorf("cannot spill: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &File{file: file}, nil
}

// Close frees the file.
func (f *File) Close() { _ = f.file.Close() }

func (f *File) write(to *section, bytes []byte) error {
	if _, err := f.file.Write(bytes); err != nil {
		return fmt.Errorf("cannot spill: %w", err)
	}
	to.length += int64(len(bytes))
	to.checksum = crc32.Update(to.checksum, castagnoli, bytes)
	return nil
}

// Append adds encoded records to a run that has only partition 0.
func (f *File) Append(piece []byte) error {
	var record records.Record
	for rest := piece; len(rest) > 0; {
		size := record.Parse(rest)
		if size == 0 {
			return records.ErrMalformed
		}
		f.largest, rest = max(f.largest, size), rest[size:]
	}
	return f.write(&f.data, piece)
}

// Finish follows the last Append.
func (f *File) Finish() error { return f.writeIndex(appendBlock(nil, 0, f.data.length)) }

func appendBlock(index []byte, partition int32, length int64) []byte {
	if length == 0 {
		return index
	}
	return binary.AppendUvarint(binary.AppendUvarint(index, uint64(partition)), uint64(length))
}

func (f *File) writeIndex(index []byte) error {
	f.index.offset = f.data.length
	return f.write(&f.index, index)
}

// fill writes a whole run through the buffer.
func (f *File) fill(ctx context.Context, source records.Source, buffer []byte) error {
	var index []byte
	var partition int32
	var blockLength int64
	pending := buffer[:0]
	for {
		record, err := source.Next()
		if err != nil {
			return err
		}
		if record == nil {
			break
		}
		if record.Partition != partition {
			index = appendBlock(index, partition, blockLength)
			partition, blockLength = record.Partition, 0
		}
		size := records.Size(record.Key, record.Value)
		f.largest = max(f.largest, size)
		blockLength += int64(size)
		if len(pending)+size > len(buffer) {
			if err := errors.Join(context.Cause(ctx), f.write(&f.data, pending)); err != nil {
				return err
			}
			pending = pending[:0]
		}
		if size <= len(buffer) {
			pending = records.Append(pending, record.Key, record.Value)
			continue
		}
		for _, part := range [...][]byte{records.AppendLengths(pending, record.Key, record.Value), record.Key, record.Value} {
			if err := f.write(&f.data, part); err != nil {
				return err
			}
		}
	}
	if err := f.write(&f.data, pending); err != nil {
		return err
	}
	return f.writeIndex(appendBlock(index, partition, blockLength))
}
