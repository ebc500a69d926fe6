package segment

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
)

const (
	// Version is the format that this release writes, and the newest that it reads.
	Version = 1

	magic = "SHUFSEG\n"
	// The checksum, the version and the magic.
	sealSize   = 4 + 2 + len(magic)
	fieldsSize = 58
	footerSize = fieldsSize + sealSize
)

// Identity is what the writer of a segment knows before its first byte.
type Identity struct {
	App        [16]byte
	Shuffle    int32
	Attempt    int64
	MapIndex   int32
	Partitions int32
}

// Footer describes a whole segment.
type Footer struct {
	Identity
	Blocks       uint32
	ChunksLength int64
	Digest       uint64
}

// footerFields is the fixed-width part of a footer, in file order.
type footerFields struct {
	Footer
	OriginLength uint16
}

// StreamLength is the length of the chunks and the end mark: the part of the file that an upload sends.
func (f Footer) StreamLength() int64 { return f.ChunksLength + endMarkSize }

func (f Footer) pages() int { return (int(f.Blocks) + pageEntries - 1) / pageEntries }

func (f Footer) indexLength() int64 {
	return int64(f.Blocks)*entrySize + int64(f.pages())*pageTrailerSize
}

// appendTail appends the origin and the footer to a directory.
func appendTail(directory []byte, origin string, footer Footer) ([]byte, error) {
	tail, err := binary.Append(append(directory, origin...), order, footerFields{footer, uint16(len(origin))})
	if err != nil {
		return nil, err
	}
	return seal(tail, Version, magic), nil
}

// readTail is the reverse of appendTail, for a file of the given size.
func readTail(file io.ReaderAt, size int64) (directory []byte, origin string, footer Footer, err error) {
	var fields footerFields
	if err := readSealed(file, size, magic, Version, &fields); err != nil {
		return nil, "", footer, err
	}
	directoryLength := fields.pages() * directoryEntrySize
	tailLength := directoryLength + int(fields.OriginLength) + footerSize
	if fields.Blocks > MaxBlocks || fields.ChunksLength < 0 ||
		size-int64(tailLength)-fields.indexLength()-endMarkSize != fields.ChunksLength {
		return nil, "", footer, corrupt("the file's %d bytes are not what its footer describes", size)
	}
	tail, err := readCheckedTail(file, size, tailLength)
	if err != nil {
		return nil, "", footer, err
	}
	return tail[:directoryLength], string(tail[directoryLength : tailLength-footerSize]), fields.Footer, nil
}

// seal ends a tail with its checksum, a version and a magic.
func seal(tail []byte, version uint16, magic string) []byte {
	tail = order.AppendUint32(tail, crc32.Checksum(tail, castagnoli))
	return append(order.AppendUint16(tail, version), magic...)
}

// readSealed checks the magic and the version of a file, and decodes the fields before its seal.
func readSealed(file io.ReaderAt, size int64, magic string, newest uint16, fields any) error {
	length := binary.Size(fields) + sealSize
	raw := make([]byte, max(0, min(size, int64(length))))
	if err := readAt(file, raw, size-int64(len(raw))); err != nil {
		return err
	}
	versionAt := len(raw) - len(magic) - 2
	if versionAt < 0 || string(raw[versionAt+2:]) != magic {
		return corrupt("the file does not end in its magic")
	}
	switch version := order.Uint16(raw[versionAt:]); {
	case version > newest:
		return fmt.Errorf("%w: it has format version %d, and this release reads up to %d", ErrNewerVersion, version, newest)
	case version == 0 || len(raw) < length:
		return corrupt("the footer is not whole")
	}
	_, err := binary.Decode(raw, order, fields)
	return err
}

func readCheckedTail(file io.ReaderAt, size int64, length int) ([]byte, error) {
	tail := make([]byte, length)
	if err := readAt(file, tail, size-int64(length)); err != nil {
		return nil, err
	}
	if !checksumHolds(tail[:length-sealSize+4]) {
		return nil, corrupt("the footer fails its checksum")
	}
	return tail, nil
}

// checksumHolds checks bytes that end in their own checksum.
func checksumHolds(sealed []byte) bool {
	at := len(sealed) - 4
	return crc32.Checksum(sealed[:at], castagnoli) == order.Uint32(sealed[at:])
}

// readAt fills the buffer. A file that ends early has lost bytes, which must never look like a clean end.
func readAt(file io.ReaderAt, buffer []byte, offset int64) error {
	n, err := file.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case err == io.EOF:
		return corrupt("the file is cut short at byte %d", offset+int64(n))
	default:
		return err
	}
}
