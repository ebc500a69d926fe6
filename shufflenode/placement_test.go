package shufflenode

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"shuffleboard.dev/shuffleboard/wire"
)

func servingMembers(count int) []wire.Member {
	members := make([]wire.Member, count)
	for i := range members {
		members[i] = wire.Member{Name: fmt.Sprint("n", i), State: wire.Serving}
	}
	return members
}

func TestEveryNodeIsTheSecondHolderOfExactlyOneOther(t *testing.T) {
	members := servingMembers(50)
	for app := range 10 {
		seconds := map[string]bool{}
		for _, origin := range members {
			seconds[rank(members, nil, wire.AppID{App: fmt.Sprint(app)}, origin.Name, []string{origin.Name})[0].Name] = true
		}
		assert.Len(t, seconds, len(members))
	}
}

func TestStayingOutranksIndependenceThenZoneThenBusyness(t *testing.T) {
	members := servingMembers(6)
	members[3].Zone = "elsewhere"
	members[5].State = wire.Leaving
	advice := wire.Advice{
		"n0": {Spot: true}, "n1": {Busy: true}, "n2": {}, "n3": {Busy: true}, "n4": {Spot: true, Busy: true}, "n5": {Busy: true},
	}
	for app := range 10 {
		assert.Equal(t, members[1:], rank(members, advice, wire.AppID{App: fmt.Sprint(app)}, "n0", []string{"n0"}))
	}
}
