package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"shuffleboard.dev/shuffleboard/client/internal/fetch"
)

// Input selects records of a shuffle. It holds no resources: each range over one of its iterators is a read of its own.
// An iterator that meets an error yields it last, and if data is gone, that is a [*LostError].
type Input struct {
	app              *App
	shuffle          Shuffle
	statuses         []Status
	partitions, maps *span
}

type span struct{ first, end int }

// within gives the span, or all of 0 to count if there is none.
func (s *span) within(count int, what string) (span, error) {
	switch {
	case s == nil:
		return span{0, count}, nil
	case s.first < 0 || s.first > s.end || s.end > count:
		return span{}, fmt.Errorf("%s %d up to %d are not a range among the %d that it has", what, s.first, s.end, count)
	}
	return *s, nil
}

// Input selects all records of a shuffle, given the statuses of its maps in any order.
func (a *App) Input(shuffle Shuffle, statuses []Status) Input {
	return Input{app: a, shuffle: shuffle, statuses: statuses}
}

// Partition selects one partition.
func (in Input) Partition(partition int) Input { return in.Partitions(partition, partition+1) }

// Partitions selects the partitions from first up to, but not including, end.
func (in Input) Partitions(first, end int) Input {
	in.partitions = &span{first, end}
	return in
}

// Maps selects the output of the maps from first up to, but not including, end. Only those need a status.
func (in Input) Maps(first, end int) Input {
	in.maps = &span{first, end}
	return in
}

// plan says what to fetch, and whether all of it is sorted.
func (in Input) plan() (request fetch.Request, sorted bool, err error) {
	statuses, err := in.selectStatuses()
	if err != nil || len(statuses) == 0 {
		return fetch.Request{Cluster: in.app.cluster}, true, err
	}
	model := statuses[0]
	if expected := in.shuffle.Partitions; expected != 0 && expected != model.Partitions() {
		return request, false, fmt.Errorf("Shuffle.Partitions is %d, but map %d wrote %d", expected, model.task.Map, model.Partitions())
	}
	partitions, err := in.partitions.within(model.Partitions(), "partitions")
	if err != nil {
		return request, false, err
	}
	request = fetch.Request{
		Cluster: in.app.cluster, Shuffle: in.app.shuffleID(in.shuffle), First: int32(partitions.first), End: int32(partitions.end),
		Segments: make([]fetch.Segment, len(statuses)),
	}
	for i, s := range statuses {
		if s.Partitions() != model.Partitions() || s.partitioner != model.partitioner {
			return request, false, fmt.Errorf("maps %d and %d differ in their partitioner, its sample or the number of partitions", model.task.Map, s.task.Map)
		}
		request.Segments[i] = fetch.Segment{Map: s.task.Map, Attempt: s.attempt, Digest: s.digest, Holders: s.holders, Sizes: s.sizes[partitions.first:partitions.end]}
	}
	return request, !slices.ContainsFunc(statuses, func(s *Status) bool { return !s.sorted }), nil
}

// selectStatuses gives exactly one status for each selected map, so that none is left out or counts twice.
func (in Input) selectStatuses() ([]*Status, error) {
	maps, err := in.maps.within(in.shuffle.Maps, "maps")
	if err := cmp.Or(in.shuffle.validate(), err); err != nil {
		return nil, err
	}
	selected := make([]*Status, maps.end-maps.first)
	for i := range in.statuses {
		switch s := &in.statuses[i]; {
		case len(s.holders) == 0:
			return nil, errors.New("one of the statuses is not that of a commit")
		case s.shuffle != in.shuffle.ID || s.maps != in.shuffle.Maps:
			return nil, fmt.Errorf("it has %d maps, but one of the statuses is of shuffle %d with %d maps", in.shuffle.Maps, s.shuffle, s.maps)
		case s.task.Map < maps.first || s.task.Map >= maps.end:
		case selected[s.task.Map-maps.first] != nil && selected[s.task.Map-maps.first].attempt != s.attempt:
			return nil, fmt.Errorf("map %d has the statuses of two attempts, but all readers must be given the same one", s.task.Map)
		default:
			selected[s.task.Map-maps.first] = s
		}
	}
	lost := &LostError{Shuffle: in.shuffle.ID, Cause: "the reader has no status for them"}
	for i, status := range selected {
		if status == nil {
			lost.Maps, lost.Attempts = append(lost.Maps, maps.first+i), append(lost.Attempts, -1)
		}
	}
	if len(lost.Maps) > 0 {
		return nil, lost
	}
	return selected, nil
}

// explain turns the failure of a read into what the caller sees.
func (in Input) explain(err error) error {
	if loss, isLoss := errors.AsType[*fetch.Loss](err); isLoss {
		lost := &LostError{Shuffle: in.shuffle.ID, Cause: fmt.Sprintf("no node can serve map %d (%s)", loss.Segments[0].Map, loss.Cause)}
		slices.SortFunc(loss.Segments, func(a, b *fetch.Segment) int { return cmp.Compare(a.Map, b.Map) })
		for _, segment := range loss.Segments {
			lost.Maps, lost.Attempts = append(lost.Maps, segment.Map), append(lost.Attempts, segment.Attempt)
		}
		return lost
	}
	if lost, isLost := errors.AsType[*LostError](err); isLost {
		return lost
	}
	return fmt.Errorf("reading shuffle %d: %w", in.shuffle.ID, err)
}
