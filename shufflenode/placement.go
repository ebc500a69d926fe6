package shufflenode

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shuffleboard.dev/shuffleboard/wire"
)

// rank orders the members as holders of the segments that an app wrote to the origin.
//
// Each app has its own ring of nodes, and the order goes round it from the origin. Every node is thus the second
// holder for one other, which spreads copies evenly and keeps the holder sets as few as the nodes. Ahead of the ring
// come nodes that are staying, and among those the origin's zone, because traffic between zones costs money.
func rank(members []wire.Member, app wire.AppID, origin string) []wire.Member {
	var home wire.Member
	if at := slices.IndexFunc(members, func(m wire.Member) bool { return m.Name == origin }); at >= 0 {
		home = members[at]
	}
	position := func(name string) uint64 { return xxhash.Sum64String(app.App + name) }
	start := position(origin)

	type candidate struct {
		wire.Member
		drawbacks int
		distance  uint64
	}
	candidates := make([]candidate, len(members))
	for i, member := range members {
		candidates[i] = candidate{
			Member:    member,
			drawbacks: worstFirst(member.State != wire.Serving, member.Zone != home.Zone),
			distance:  position(member.Name) - start,
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.drawbacks, b.drawbacks), cmp.Compare(a.distance, b.distance))
	})
	ranked := make([]wire.Member, len(candidates))
	for i, candidate := range candidates {
		ranked[i] = candidate.Member
	}
	return ranked
}

// worstFirst makes a number in which each drawback outweighs all that follow it.
func worstFirst(drawbacks ...bool) int {
	weight := 0
	for _, applies := range drawbacks {
		weight *= 2
		if applies {
			weight++
		}
	}
	return weight
}
