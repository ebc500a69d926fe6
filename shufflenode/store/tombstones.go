package store

import "github.com/hashicorp/golang-lru/v2/simplelru"

// tombstones remembers what has been deleted. When it is full, the namespace with the most forgets its oldest.
type tombstones[K comparable, V any] struct {
	limit, count int
	byNamespace  map[string]*simplelru.LRU[K, V]
}

func newTombstones[K comparable, V any](limit int) *tombstones[K, V] {
	return &tombstones[K, V]{limit: limit, byNamespace: map[string]*simplelru.LRU[K, V]{}}
}

func (t *tombstones[K, V]) get(namespace string, key K) (value V, found bool) {
	if own := t.byNamespace[namespace]; own != nil {
		return own.Peek(key)
	}
	return value, false
}

func (t *tombstones[K, V]) set(namespace string, key K, value V) {
	if t.byNamespace[namespace] == nil {
		t.byNamespace[namespace] = newLRU[K, V](t.limit+1, nil)
	}
	own := t.byNamespace[namespace]
	if !own.Contains(key) {
		t.count++
	}
	if own.Add(key, value); t.count <= t.limit {
		return
	}
	for other, theirs := range t.byNamespace {
		if theirs.Len() > own.Len() {
			namespace, own = other, theirs
		}
	}
	t.count--
	if own.RemoveOldest(); own.Len() == 0 {
		delete(t.byNamespace, namespace)
	}
}
