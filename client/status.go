package client

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"shuffleboard.dev/shuffleboard/client/internal/blocks"
	"shuffleboard.dev/shuffleboard/wire"
)

const (
	statusVersion = 1
	checksumSize  = 4
)

// Status is all that readers need to know of a committed map: about 50 bytes, and one more per partition.
// It travels as bytes, as one word of text, or within JSON or gob.
type Status struct {
	task          Task
	shuffle, maps int
	attempt       int64
	digest        uint64
	partitioner   uint32
	sorted        bool
	holders       []string
	sizes         []blocks.Size
}

// Task is the one that was run.
func (s Status) Task() Task { return s.task }

// Attempt is the id of the segment within its shuffle.
func (s Status) Attempt() int64 { return s.attempt }

// Holders names the nodes that took a copy. Reads also find copies that have moved since.
func (s Status) Holders() []string { return slices.Clone(s.holders) }

// Partitions is the number of the shuffle's partitions.
func (s Status) Partitions() int { return len(s.sizes) }

// Size is the bytes of the map's records in a partition before compression, up to 10% too high. Only an empty one has 0.
func (s Status) Size(partition int) int64 { return blocks.LengthOf(s.sizes[partition]) }

// statusFields is the fixed-width start of an encoded status. The holders, the sizes and a checksum follow.
type statusFields struct {
	Version            uint8
	Sorted             bool
	Shuffle, Maps, Map int32
	Epoch              uint32
	Attempt            int64
	Digest             uint64
	Partitioner        uint32
	HoldersLength      uint16
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s Status) MarshalBinary() ([]byte, error) {
	if len(s.holders) == 0 {
		return nil, errors.New("the status is not that of a commit")
	}
	holders := strings.Join(s.holders, ",")
	encoded, err := binary.Append(nil, binary.BigEndian, statusFields{
		statusVersion, s.sorted, int32(s.shuffle), int32(s.maps), int32(s.task.Map), s.task.Epoch, s.attempt, s.digest, s.partitioner, uint16(len(holders)),
	})
	encoded = append(append(encoded, holders...), s.sizes...)
	return binary.BigEndian.AppendUint32(encoded, crc32.ChecksumIEEE(encoded)), err
}

var errDamagedStatus = errors.New("the map status is cut short or damaged")

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (s *Status) UnmarshalBinary(encoded []byte) error {
	end := len(encoded) - checksumSize
	if end <= 0 || crc32.ChecksumIEEE(encoded[:end]) != binary.BigEndian.Uint32(encoded[end:]) {
		return errDamagedStatus
	}
	if encoded[0] != statusVersion {
		return fmt.Errorf("the map status has version %d, and this release reads version %d", encoded[0], statusVersion)
	}
	var f statusFields
	start, err := binary.Decode(encoded[:end], binary.BigEndian, &f)
	middle := start + int(f.HoldersLength)
	if err != nil || middle >= end || end-middle > MaxPartitions || f.Shuffle < 0 || f.Map < 0 || f.Map >= f.Maps || f.Attempt < 0 {
		return errDamagedStatus
	}
	holders := strings.Split(string(encoded[start:middle]), ",")
	if slices.ContainsFunc(holders, func(name string) bool { return wire.ValidateNodeName(name) != nil }) {
		return errDamagedStatus
	}
	*s = Status{Task{int(f.Map), f.Epoch}, int(f.Shuffle), int(f.Maps), f.Attempt, f.Digest, f.Partitioner, f.Sorted, holders, bytes.Clone(encoded[middle:end])}
	return nil
}

// MarshalText implements [encoding.TextMarshaler]. The text is safe in a URL, an argument or a line.
func (s Status) MarshalText() ([]byte, error) {
	encoded, err := s.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return base64.RawURLEncoding.AppendEncode(nil, encoded), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Status) UnmarshalText(text []byte) error {
	encoded, err := base64.RawURLEncoding.DecodeString(wire.TrimText(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a map status: %w", text, err)
	}
	return s.UnmarshalBinary(encoded)
}
