package shufflenode

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shuffleboard.dev/shuffleboard/wire"
)

// rank orders the other members as further holders of the segments that an app wrote to the origin.
//
// Each app has its own ring of nodes, and the order goes round it from the origin. Every node is thus the second
// holder for one other, which spreads copies evenly and keeps the holder sets as few as the nodes. Ahead of the ring
// comes, in this order, a node that is staying, that does not go down with the other holders as spot nodes do,
// that shares the origin's zone (traffic between zones costs money), and that executors keep alive anyway.
func rank(members []wire.Member, advice wire.Advice, app wire.AppID, origin string, holders []string) []wire.Member {
	var home wire.Member
	if at := slices.IndexFunc(members, func(m wire.Member) bool { return m.Name == origin }); at >= 0 {
		home = members[at]
	}
	onlySpotHolds := !slices.ContainsFunc(holders, func(name string) bool { return !advice[name].Spot || advice[name].Leaving })
	position := func(name string) uint64 { return xxhash.Sum64String(app.App + name) }
	start := position(origin)

	type candidate struct {
		wire.Member
		drawbacks int
		distance  uint64
	}
	var candidates []candidate
	for _, member := range members {
		if traits := advice[member.Name]; !slices.Contains(holders, member.Name) {
			candidates = append(candidates, candidate{
				Member:    member,
				drawbacks: worstFirst(member.State != wire.Serving, onlySpotHolds && traits.Spot, member.Zone != home.Zone, !traits.Busy),
				distance:  position(member.Name) - start,
			})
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
