package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"shuffleboard.dev/shuffleboard/test/daemons"
)

func segments(d daemons.Daemon) int {
	files, _ := filepath.Glob(filepath.Join(d.DataDir, "*", "*", "*.seg")) // Only a bad pattern fails.
	return len(files)
}

// killFullest kills the daemon whose loss hurts most.
func killFullest(nodes []daemons.Daemon) error {
	var holdings []string
	for _, d := range nodes {
		holdings = append(holdings, fmt.Sprintf("%s has %d", d.Name, segments(d)))
	}
	fullest := slices.MaxFunc(nodes, func(a, b daemons.Daemon) int { return segments(a) - segments(b) })
	if segments(fullest) == 0 {
		return errors.New("no daemon holds a segment")
	}
	progress("segments on disk: %s", strings.Join(holdings, ", "))
	fullest.Stop()
	progress("killed daemon %s (kill -9)", fullest.Name)
	return nil
}
