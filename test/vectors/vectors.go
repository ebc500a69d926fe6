// Package vectors holds the cases that the Go client and the Spark plugin must agree on. README.md describes them.
package vectors

import _ "embed"

// Placement is placement.json.
//
//go:embed placement.json
var Placement []byte
