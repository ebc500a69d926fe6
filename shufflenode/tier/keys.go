package tier

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"shuffleboard.dev/shuffleboard/segment"
	"shuffleboard.dev/shuffleboard/wire"
)

// A marker announces an upload in parts, because not every store can list unfinished uploads by prefix.
const markerSuffix = ".partial"

// The tier touches only keys of these forms, so it can never delete someone else's objects.
var (
	objectKey = regexp.MustCompile(`^([-a-z0-9]+)\.([0-9a-f]+)/(0|[1-9][0-9]*)/([0-9a-f]{8}-([0-9]+)-([0-9]+)-([0-9]+)-[0-9a-f]{16}\.pack(?:\.partial)?)$`)
	probeKey  = regexp.MustCompile(`^probe-[0-9a-f]{16}$`)
)

// key names a pack in the bucket, or its marker. It tells enough to skip most packs without opening them.
type key struct {
	shuffle              wire.ShuffleID
	name                 string
	oldest, newest, size int64
}

func newKey(shuffle wire.ShuffleID, members []segment.Member, size int64) key {
	oldest, newest := members[0].Attempt, members[len(members)-1].Attempt
	name := fmt.Sprintf("%s%d-%d-%d-%016x.pack", originPrefix(members[0].Origin), oldest, newest, size, rand.Uint64())
	return key{shuffle, name, oldest, newest, size}
}

func newProbeKey() string { return fmt.Sprintf("probe-%016x", rand.Uint64()) }

func parseKey(text string) (parsed key, ok bool) {
	match := objectKey.FindStringSubmatch(text)
	if match == nil {
		return key{}, false
	}
	parsed = key{shuffle: wire.ShuffleID{AppID: wire.AppID{Namespace: match[1], App: match[2]}}, name: match[4]}
	shuffle, err := strconv.ParseInt(match[3], 10, 32)
	parsed.shuffle.Shuffle = int32(shuffle)
	for i, number := range []*int64{&parsed.oldest, &parsed.newest, &parsed.size} {
		if err == nil {
			*number, err = strconv.ParseInt(match[5+i], 10, 64)
		}
	}
	return parsed, err == nil && parsed.shuffle.Validate() == nil
}

func shufflePrefix(id wire.ShuffleID) string {
	return fmt.Sprintf("%s.%s/%d/", id.Namespace, id.App, id.Shuffle)
}

// originPrefix starts the names of the packs of one origin, so that its fellow holders list only those.
func originPrefix(origin string) string {
	return fmt.Sprintf("%08x-", uint32(xxhash.Sum64String(origin)))
}

func (k key) String() string { return shufflePrefix(k.shuffle) + k.name }

func (k key) isMarker() bool { return strings.HasSuffix(k.name, markerSuffix) }

func (k key) marker() key {
	k.name += markerSuffix
	return k
}

// newestSegment is over last, so the object may go when it is.
func (k key) newestSegment() wire.SegmentID {
	return wire.SegmentID{ShuffleID: k.shuffle, Attempt: k.newest}
}
