package survey

import (
	"maps"
	"slices"
	"strconv"

	"shuffleboard.dev/shuffleboard/wire"
)

// tally merges the nodes' inventories into a report.
type tally struct {
	copies int
	// Nodes answer at different moments, so a segment that is being written looks short of a copy.
	// It counts only when two surveys in a row agree.
	shortBefore, short map[wire.SegmentID]struct{}
}

func (t *tally) app(view *appView) App {
	app := App{AppID: view.id, AppInfo: view.info}
	for _, id := range slices.Sorted(maps.Keys(view.shares)) {
		app.Shuffles = append(app.Shuffles, t.shuffle(wire.ShuffleID{AppID: view.id, Shuffle: id}, view.shares[id]))
	}
	return app
}

func (t *tally) shuffle(id wire.ShuffleID, shares []share) Shuffle {
	shuffle := Shuffle{ID: id.Shuffle}
	copies := map[int64]int{}
	for _, share := range shares {
		segments, err := share.segments.Unpack()
		if err != nil {
			continue
		}
		mapIndexes := make([]int32, len(segments))
		for i, held := range segments {
			mapIndexes[i] = held.MapIndex
			if copies[held.Attempt]++; copies[held.Attempt] == 1 {
				shuffle.Bytes += held.Bytes
			}
		}
		shuffle.Locations = append(shuffle.Locations, Location{share.node.Name, len(segments), formatRanges(mapIndexes)})
	}
	shuffle.Segments = len(copies)
	for attempt, count := range copies {
		if count >= t.copies {
			continue
		}
		key := wire.SegmentID{ShuffleID: id, Attempt: attempt}
		t.short[key] = struct{}{}
		if _, again := t.shortBefore[key]; again {
			shuffle.UnderReplicated++
		}
	}
	return shuffle
}

// formatRanges sorts the numbers in place and writes them as "0-17,20,41-63".
func formatRanges(numbers []int32) string {
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	var text []byte
	for start := 0; start < len(numbers); {
		end := start
		for end+1 < len(numbers) && numbers[end+1] == numbers[end]+1 {
			end++
		}
		if start > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(numbers[start]), 10)
		if end > start {
			text = strconv.AppendInt(append(text, '-'), int64(numbers[end]), 10)
		}
		start = end + 1
	}
	return string(text)
}
