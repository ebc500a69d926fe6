package store

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"shuffleboard.dev/shuffleboard/wire"
)

const (
	// With no quota set, a tenant may hold this many times what is left. Alone it gets 90%, and some always remains.
	shareFactor = 9
	// A store is crowded when what is used exceeds this many times what is left, which is at 67%.
	crowdedFactor = 2
)

// tenant is what one namespace uses. The store's mu guards all but bytes.
type tenant struct {
	namespace                string
	bytes                    atomic.Int64
	apps, shuffles, segments int64
}

// SetQuotas replaces the quotas. Lowering one deletes nothing.
func (s *Store) SetQuotas(quotas wire.Quotas) { s.quotas.Store(&quotas) }

func withinShare(held, left int64) bool { return held <= shareFactor*left }

// quota gives a namespace's limit and the field that sets it, or "" if none does.
func (s *Store) quota(namespace string) (limit int64, field string) {
	quotas := s.quotas.Load()
	if limit := quotas.Namespaces[namespace]; limit > 0 {
		return limit, "quotas.namespaces." + namespace
	}
	if quotas.Default > 0 {
		return quotas.Default, "quotas.default"
	}
	return 0, ""
}

// allowance is how much more a tenant may store on a node with the given room. It can be negative.
func (s *Store) allowance(tenant *tenant, room int64) int64 {
	if limit, field := s.quota(tenant.namespace); field != "" {
		return min(room, limit-tenant.bytes.Load())
	}
	return room - (room+tenant.bytes.Load())/(shareFactor+1)
}

func (s *Store) checkQuota(tenant *tenant, unclaimed int64) error {
	if s.allowance(tenant, s.room()) >= unclaimed {
		return nil
	}
	if limit, field := s.quota(tenant.namespace); field != "" {
		return wire.Refuse(wire.OverQuota, "namespace %s is over its quota of %s on this node: raise spec.%s",
			tenant.namespace, humanize.IBytes(uint64(limit)), field)
	}
	return wire.Refuse(wire.OverQuota, "the node is nearly full, and namespace %s is over its default quota, which is 90%% of the space that "+
		"others do not use: add space (spec.pools), or set spec.quotas.namespaces.%[1]s", tenant.namespace)
}

// allSharesUsed needs mu. It says whether the room is of use only to a namespace that has stored nothing yet.
func (s *Store) allSharesUsed(room int64) (used bool) {
	for _, tenant := range s.tenants {
		if tenant.bytes.Load() > 0 {
			if _, field := s.quota(tenant.namespace); field != "" || s.allowance(tenant, room) >= fullBelow {
				return false
			}
			used = true
		}
	}
	return used
}

func (s *Store) tenant(namespace string) *tenant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.tenants[namespace]; known != nil {
		return known
	}
	return &tenant{namespace: namespace}
}

// Crowded says whether the node, or the namespace's quota on it, is so full that room should be made ahead of need.
func (s *Store) Crowded(namespace string) bool {
	tenant, room, segments := s.tenant(namespace), s.room(), s.segments.Load()
	return s.used.Load() > crowdedFactor*room || tenant.bytes.Load() > crowdedFactor*s.allowance(tenant, room) ||
		segments > crowdedFactor*(s.config.MaxSegments-segments)
}

// Fits gives the refusal that an upload of so many bytes would meet now.
func (s *Store) Fits(namespace string, bytes int64) error {
	return s.checkRoom(s.roomiestDisk(), s.tenant(namespace), bytes, bytes)
}

func (s *Store) roomiestDisk() *disk {
	return slices.MaxFunc(s.disks, func(a, b *disk) int { return cmp.Compare(a.room(s.config.MinFree), b.room(s.config.MinFree)) })
}

// InTheWay says whether a namespace's segments keep out an upload of the asker. The default quota depends on what others hold.
func (s *Store) InTheWay(namespace, asker string, bytes int64) bool {
	err := s.Fits(asker, bytes)
	_, field := s.quota(asker)
	return err != nil && (namespace == asker || field == "" || wire.CodeOf(err) == wire.NoRoom)
}

// CouldFit says whether a namespace could store so many bytes if the store were empty.
func (s *Store) CouldFit(namespace string, bytes int64) bool {
	used := s.used.Load()
	// A segment cannot span disks.
	return s.allowance(&tenant{namespace: namespace}, s.room()+used) > bytes && s.roomiestDisk().room(s.config.MinFree)+used > bytes
}
