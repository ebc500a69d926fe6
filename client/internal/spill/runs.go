package spill

import (
	"cmp"
	"context"
	"math"
	"slices"

	"shuffleboard.dev/shuffleboard/client/internal/records"
)

const (
	maxWidth = 64
	// A larger buffer saves no more system calls worth having, and leaves the processor's cache.
	maxBufferSize = 256 << 10
)

// Options say where runs go, and how they merge.
type Options struct {
	Dir   string
	Order records.Order
	// Combine applies to records that are in key order.
	Combine records.Combiner
}

// Runs is the spills of one task. It is for one goroutine at a time.
type Runs struct {
	Options
	ctx context.Context
	// width is the most runs in one merge.
	width                   int
	writeBuffer, readMemory []byte
	// levels[n] holds the runs that have been through n merges.
	levels [][]*File
}

// NewRuns does all its reading and writing through the given memory, unless a record needs more.
func NewRuns(ctx context.Context, memory []byte, options Options) *Runs {
	if options.Order == records.Unordered {
		options.Combine = nil
	}
	width := min(max(int(math.Sqrt(float64(len(memory))))/16, 2), maxWidth)
	size := min(len(memory)/(width+1), maxBufferSize)
	return &Runs{Options: options, ctx: ctx, width: width, writeBuffer: memory[:size:size], readMemory: memory[size:]}
}

// Width is how many runs make a full merge.
func (r *Runs) Width() int { return r.width }

// IsEmpty says that nothing has been spilled.
func (r *Runs) IsEmpty() bool { return len(r.levels) == 0 }

// Spill merges ordered sources into a new run.
func (r *Runs) Spill(sources ...records.Source) error {
	file, err := r.write(r.merge(nil, sources))
	if err != nil {
		return err
	}
	return r.Adopt(file)
}

// Adopt takes over finished runs. Merging by level bounds the open files, and rewrites a record only once per level.
func (r *Runs) Adopt(files ...*File) error {
	r.add(0, files...)
	for level := 0; level < len(r.levels); level++ { //nolint:intrange // The loop adds levels.
		for len(r.levels[level]) >= 2*r.width {
			merged, err := r.mergeFirst(&r.levels[level], r.fitting(r.levels[level]), nil)
			if err != nil {
				return err
			}
			r.add(level+1, merged)
		}
	}
	return nil
}

func (r *Runs) add(level int, files ...*File) {
	if level == len(r.levels) {
		r.levels = append(r.levels, nil)
	}
	r.levels[level] = append(r.levels[level], files...)
}

// Narrow ends the spilling. It merges the smallest runs, in as many passes as it takes, until Open can merge the rest.
func (r *Runs) Narrow() error {
	r.levels = [][]*File{slices.Concat(r.levels...)}
	for files := &r.levels[0]; ; {
		slices.SortFunc(*files, func(a, b *File) int { return cmp.Compare(a.data.length, b.data.length) })
		count := r.fitting(*files)
		if count == len(*files) {
			return nil
		}
		merged, err := r.mergeFirst(files, min(count, len(*files)-count+1), nil)
		if err != nil {
			return err
		}
		r.add(0, merged)
	}
}

// Open follows Narrow, and merges the runs with further sources. It ends the stream that it gave before.
func (r *Runs) Open(others ...records.Source) records.Source { return r.merge(r.levels[0], others) }

// Collapse follows Narrow, and replaces the runs by one that also holds the further sources. Nothing is left to combine.
func (r *Runs) Collapse(others ...records.Source) error {
	merged, err := r.mergeFirst(&r.levels[0], len(r.levels[0]), others)
	if err == nil {
		r.add(0, merged)
		r.Combine = nil
	}
	return err
}

// Close frees every run.
func (r *Runs) Close() {
	for _, file := range slices.Concat(r.levels...) {
		file.Close()
	}
	r.levels = nil
}

func (r *Runs) bufferSize(file *File) int { return max(len(r.writeBuffer), file.largest) }

// fitting says how many of the first files can be read at once. Two always can.
func (r *Runs) fitting(files []*File) int {
	room := len(r.readMemory)
	for count, file := range files {
		if room -= r.bufferSize(file); count == r.width || count >= 2 && room < 0 {
			return count
		}
	}
	return len(files)
}

// mergeFirst takes files off the front of a list, and gives the run that replaces them.
func (r *Runs) mergeFirst(files *[]*File, count int, others []records.Source) (*File, error) {
	merged, err := r.write(r.merge((*files)[:count], others))
	if err != nil {
		return nil, err
	}
	for _, file := range (*files)[:count] {
		file.Close()
	}
	*files = slices.Delete(*files, 0, count)
	return merged, nil
}

func (r *Runs) merge(files []*File, others []records.Source) records.Source {
	sources := make([]records.Source, 0, len(files)+len(others))
	memory := r.readMemory
	for _, file := range files {
		var buffer []byte
		if size := r.bufferSize(file); size <= len(memory) {
			buffer, memory = memory[:size], memory[size:]
		} else {
			buffer = make([]byte, size)
		}
		sources = append(sources, file.open(r.ctx, buffer))
	}
	return records.Combine(records.Merge(r.Order, append(sources, others...)), r.Combine)
}

func (r *Runs) write(source records.Source) (whole *File, _ error) {
	file, err := Create(r.Dir)
	if err != nil {
		return nil, err
	}
	// A combiner can also end the writing with a panic.
	defer func() {
		if whole == nil {
			file.Close()
		}
	}()
	if err := file.fill(r.ctx, source, r.writeBuffer); err != nil {
		return nil, err
	}
	return file, nil
}
