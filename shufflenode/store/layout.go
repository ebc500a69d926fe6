package store

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"shuffleboard.dev/shuffleboard/wire"
)

// A store touches only names that these functions make, so it can never delete someone else's files.
const (
	partialPattern = "upload-*.partial"
	appInfoName    = "app.json"
	closedMarkName = "closed"
)

var (
	partialName = regexp.MustCompile(`^upload-[0-9]+\.partial$`)
	packName    = regexp.MustCompile(`^[0-9a-f]{16}\.pack$`)
)

func (d *disk) appDir(id wire.AppID) string { return filepath.Join(d.dir, id.Namespace+"."+id.App) }

func (d *disk) shuffleDir(id wire.ShuffleID) string {
	return filepath.Join(d.appDir(id.AppID), strconv.Itoa(int(id.Shuffle)))
}

// Owns says whether a store can have made an item of this name in its data directory.
func Owns(name string) bool {
	_, isApp := parseAppDir(name)
	return isApp || partialName.MatchString(name)
}

func newPackName() string { return fmt.Sprintf("%016x.pack", rand.Uint64()) }

func (s *Store) packPath(pack *Pack) string {
	return filepath.Join(s.disks[pack.disk].shuffleDir(pack.shuffle), pack.name)
}

func (s *Store) path(id wire.SegmentID, at entry) string {
	if at.pack != nil {
		return s.packPath(at.pack)
	}
	return filepath.Join(s.disks[at.disk].shuffleDir(id.ShuffleID), fmt.Sprintf("%d-%d.seg", id.Attempt, at.mapIndex))
}

func parseAppDir(name string) (wire.AppID, bool) {
	namespace, app, _ := strings.Cut(name, ".")
	id := wire.AppID{Namespace: namespace, App: app}
	return id, id.Validate() == nil
}

func parseSegmentName(name string) (attempt int64, mapIndex int32, ok bool) {
	stem, isSegment := strings.CutSuffix(name, ".seg")
	attemptText, mapText, _ := strings.Cut(stem, "-")
	attempt, attemptOK := parseNumber(attemptText, 63)
	index, mapOK := parseNumber(mapText, 31)
	return attempt, int32(index), isSegment && attemptOK && mapOK
}

// parseNumber accepts only the spelling that the store writes.
func parseNumber(text string, bits int) (int64, bool) {
	number, err := strconv.ParseUint(text, 10, bits)
	return int64(number), err == nil && strconv.FormatUint(number, 10) == text
}
