package collect

import (
	"context"

	"shuffleboard.dev/shuffleboard/client/internal/records"
	"shuffleboard.dev/shuffleboard/client/internal/spill"
)

const (
	// maxBlocksInMemory bounds what is kept about blocks beside the buffer.
	maxBlocksInMemory = 4096
	// A block that would take more than one part in largeShare of the buffer goes straight to disk.
	largeShare = 4
)

// Inbox merges blocks that are in order already. They arrive piece by piece, on several lanes at once.
// After an error it can only be closed.
type Inbox struct {
	buffer
	arriving map[int]*arrival
	inMemory []records.Source
	onDisk   []*spill.File
}

// arrival is where a lane's current block goes. Any part of a block is in order too, so a spill can cut one in two.
type arrival struct {
	pieces *records.Pieces
	file   *spill.File
}

// NewInbox makes an empty inbox.
func NewInbox(ctx context.Context, options Options) *Inbox {
	return &Inbox{buffer: newBuffer(ctx, options), arriving: map[int]*arrival{}}
}

// StartBlock ends the lane's block, and begins one of about the given size.
func (in *Inbox) StartBlock(lane int, size int64) (err error) {
	if err := in.endBlock(lane); err != nil {
		return err
	}
	block := &arrival{}
	in.arriving[lane] = block
	if size > int64(in.threshold/largeShare) {
		block.file, err = spill.Create(in.runs.Dir)
	}
	return err
}

func (in *Inbox) endBlock(lane int) error {
	block := in.arriving[lane]
	delete(in.arriving, lane)
	if block != nil && block.file != nil {
		in.onDisk = append(in.onDisk, block.file)
		if err := block.file.Finish(); err != nil {
			return err
		}
	}
	if len(in.onDisk) >= in.runs.Width() || len(in.inMemory) >= maxBlocksInMemory {
		return in.spill()
	}
	return nil
}

// Add copies whole records to the end of the lane's block.
func (in *Inbox) Add(lane int, piece []byte) (err error) {
	block := in.arriving[lane]
	if block.file == nil && len(piece) > in.threshold {
		if block.file, err = spill.Create(in.runs.Dir); err != nil {
			return err
		}
	}
	if block.file != nil {
		return block.file.Append(piece)
	}
	if !in.fits(len(piece)) {
		if err := in.spill(); err != nil {
			return err
		}
	}
	offset, err := in.take(len(piece), 0)
	if err != nil {
		return err
	}
	if block.pieces == nil {
		block.pieces = &records.Pieces{}
		in.inMemory = append(in.inMemory, block.pieces)
	}
	block.pieces.Rest = append(block.pieces.Rest, append(in.memory[offset:offset], piece...))
	return nil
}

func (in *Inbox) spill() error {
	inMemory, onDisk := in.inMemory, in.onDisk
	err := in.startSpill(func() error {
		if err := in.runs.Adopt(onDisk...); err != nil || len(inMemory) == 0 {
			return err
		}
		return in.runs.Spill(inMemory...)
	})
	if err != nil {
		return err
	}
	in.inMemory, in.onDisk = nil, nil
	for _, block := range in.arriving {
		block.pieces = nil
	}
	return nil
}

// Drain ends every block, and gives all records once.
func (in *Inbox) Drain() (records.Source, error) {
	for lane := range in.arriving {
		if err := in.endBlock(lane); err != nil {
			return nil, err
		}
	}
	if err := in.awaitSpill(); err != nil {
		return nil, err
	}
	onDisk := in.onDisk
	in.onDisk = nil
	if err := in.runs.Adopt(onDisk...); err != nil {
		return nil, err
	}
	if err := in.runs.Narrow(); err != nil {
		return nil, err
	}
	return in.runs.Open(in.inMemory...), nil
}

// Close frees the files. After it, nothing uses the memory.
func (in *Inbox) Close() {
	in.buffer.Close()
	for _, block := range in.arriving {
		if block.file != nil {
			block.file.Close()
		}
	}
	for _, file := range in.onDisk {
		file.Close()
	}
}
