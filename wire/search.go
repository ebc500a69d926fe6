package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// UnmarshalJSON refuses a list that is too long before it takes memory.
func (s *Search) UnmarshalJSON(text []byte) error {
	// The margin is for the commas of fields that a later release adds.
	if bytes.Count(text, []byte{','}) > MaxReadAttempts+1024 {
		return fmt.Errorf("a search names at most %d attempts", MaxReadAttempts)
	}
	type fields Search
	return json.Unmarshal(text, (*fields)(s))
}
