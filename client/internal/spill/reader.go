package spill

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const indexBufferSize = 256

var errDamaged = errors.New("a spill file does not hold what was written to it")

// sectionReader checks a section before it gives out the last of it.
type sectionReader struct {
	file *os.File
	rest section
	sum  uint32
}

func (s *sectionReader) Read(p []byte) (int, error) {
	if s.rest.length == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.rest.length)]
	if _, err := s.file.ReadAt(p, s.rest.offset); errors.Is(err, io.EOF) {
		return 0, errDamaged
	} else if err != nil {
		return 0, fmt.Errorf("cannot read a spill: %w", err)
	}
	s.rest.offset += int64(len(p))
	s.rest.length -= int64(len(p))
	if s.sum = crc32.Update(s.sum, castagnoli, p); s.rest.length == 0 && s.sum != s.rest.checksum {
		return 0, errDamaged
	}
	return len(p), nil
}

type reader struct {
	ctx            context.Context
	data           sectionReader
	index          *bufio.Reader
	buffer, unread []byte
	blockLeft      int64
	record         records.Record
}

// open reads the run through a buffer that holds its largest record.
func (f *File) open(ctx context.Context, buffer []byte) records.Source {
	return &reader{
		ctx: ctx, buffer: buffer, data: sectionReader{file: f.file, rest: f.data},
		index: bufio.NewReaderSize(&sectionReader{file: f.file, rest: f.index}, indexBufferSize),
	}
}

func (r *reader) Next() (*records.Record, error) {
	if r.blockLeft == 0 {
		if more, err := r.nextBlock(); !more {
			return nil, err
		}
	}
	size := r.record.Parse(r.unread)
	if size == 0 {
		if err := r.refill(); err != nil {
			return nil, err
		}
		size = r.record.Parse(r.unread)
	}
	if r.blockLeft -= int64(size); size == 0 || r.blockLeft < 0 {
		return nil, errDamaged
	}
	r.unread = r.unread[size:]
	return &r.record, nil
}

func (r *reader) nextBlock() (bool, error) {
	partition, err := binary.ReadUvarint(r.index)
	if errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	length, err := binary.ReadUvarint(r.index)
	r.record.Partition, r.blockLeft = int32(partition), int64(length)
	return err == nil, err
}

func (r *reader) refill() error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	kept := copy(r.buffer, r.unread)
	added, err := r.data.Read(r.buffer[kept:])
	if errors.Is(err, io.EOF) {
		return errDamaged
	}
	r.unread = r.buffer[:kept+added]
	return err
}
