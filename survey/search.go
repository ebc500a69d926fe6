package survey

import (
	"context"
	"slices"
	"sync"

	"shuffleboard.dev/shuffleboard/wire"
)

// Whereabouts says which nodes hold each segment of a shuffle. Names are sorted.
type Whereabouts struct {
	Holders map[int64][]string
	// Silent members did not answer.
	Silent []string
}

// Search asks every member for its segments of one shuffle.
func Search(ctx context.Context, client *wire.Client, members []wire.Member, shuffle wire.ShuffleID) Whereabouts {
	found := Whereabouts{Holders: map[int64][]string{}}
	var mu sync.Mutex
	callEach(ctx, members, func(ctx context.Context, member wire.Member) {
		inventory, err := client.Inventory(ctx, member.URL, shuffle)
		if err == nil {
			err = checkName(member, inventory.Node)
		}
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			err = inventory.Segments.Each(func(held wire.HeldSegment) {
				if held.Health.Usable() {
					found.Holders[held.Attempt] = insertSorted(found.Holders[held.Attempt], member.Name)
				}
			})
		}
		if err != nil {
			found.Silent = insertSorted(found.Silent, member.Name)
		}
	})
	return found
}

func insertSorted(names []string, name string) []string {
	at, _ := slices.BinarySearch(names, name)
	return slices.Insert(names, at, name)
}
