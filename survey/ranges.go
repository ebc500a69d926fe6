package survey

import (
	"slices"
	"strconv"
)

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
