// Package collect gathers records in bounded memory, and spills them in the background.
package collect

import (
	"context"
	"fmt"
	"runtime/debug"
	"unsafe"

	"shuffleboard.dev/shuffleboard/client/internal/spill"
)

const (
	// One part in spillShare of the memory is for reading and writing spills.
	spillShare = 8
	alignment  = 8
)

// Options describe a Collector or an Inbox.
type Options struct {
	spill.Options
	// Memory is all that it may use.
	Memory []byte
	// Threshold is the share of the buffer at which a spill starts.
	Threshold float64
}

// buffer fills from its two ends in turn, so that one load can grow while the one before it is being spilled.
type buffer struct {
	runs      *spill.Runs
	memory    []byte
	threshold int

	fromEnd bool
	// used counts the bytes of this load, and reserved those that it will need beside them to be sorted.
	used, reserved int
	// held is what the load before takes until spilled reports.
	held    int
	spilled chan error
}

func newBuffer(ctx context.Context, options Options) buffer {
	memory := options.Memory
	runs := spill.NewRuns(ctx, Carve(&memory, len(memory)/spillShare), options.Options)
	memory = Carve(&memory, len(memory))
	return buffer{runs: runs, memory: memory, threshold: int(options.Threshold*float64(len(memory))) &^ (alignment - 1)}
}

// Carve cuts at most size bytes off the front of memory. Both parts stay aligned.
func Carve(memory *[]byte, size int) []byte {
	size &^= alignment - 1
	part := (*memory)[:size:size]
	*memory = (*memory)[size:]
	return part
}

// view lays numbers, or structs of them, over aligned memory.
func view[T entry | slot](memory []byte) []T {
	var one T
	if len(memory) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(one)))
}

// fits says whether the load stays within the threshold with so many more bytes.
func (b *buffer) fits(size int) bool { return b.used+b.reserved+size <= b.threshold }

// take gives the offset of room that fits. It waits if the load before still has that room.
func (b *buffer) take(size, reserve int) (int, error) {
	b.used += size
	b.reserved += reserve
	if b.used+b.reserved+b.held > len(b.memory) {
		if err := b.awaitSpill(); err != nil {
			return 0, err
		}
	}
	if b.fromEnd {
		return len(b.memory) - b.used, nil
	}
	return b.used - size, nil
}

func (b *buffer) alignedUse() int { return (b.used + alignment - 1) &^ (alignment - 1) }

// load gives where this load's bytes are, and its reserved room.
func (b *buffer) load() (start, end int, reserved []byte) {
	if b.fromEnd {
		edge := len(b.memory) - b.alignedUse()
		return len(b.memory) - b.used, len(b.memory), b.memory[edge-b.reserved : edge]
	}
	return 0, b.used, b.memory[b.alignedUse():][:b.reserved]
}

// startSpill hands this load and the runs to a job in the background, and begins the next load.
func (b *buffer) startSpill(job func() error) error {
	if err := b.awaitSpill(); err != nil {
		return err
	}
	spilled := make(chan error, 1)
	go func() {
		// The job runs the program's combiner where the program cannot recover from its panic.
		defer func() {
			if cause := recover(); cause != nil {
				spilled <- fmt.Errorf("panic in a spill: %v\n%s", cause, debug.Stack())
			}
		}()
		spilled <- job()
	}()
	b.held, b.spilled = b.alignedUse()+b.reserved, spilled
	b.fromEnd, b.used, b.reserved = !b.fromEnd, 0, 0
	return nil
}

func (b *buffer) awaitSpill() error {
	if b.spilled == nil {
		return nil
	}
	err := <-b.spilled
	b.held, b.spilled = 0, nil
	return err
}

// Close frees the spills. After it, nothing uses the memory.
func (b *buffer) Close() {
	_ = b.awaitSpill()
	b.runs.Close()
}
