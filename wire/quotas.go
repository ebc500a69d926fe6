package wire

import (
	"errors"
	"fmt"
)

// Quotas bounds the bytes that each namespace may hold on one node. Zero sets no quota.
type Quotas struct {
	Default    int64            `json:"default,omitempty"`
	Namespaces map[string]int64 `json:"namespaces,omitempty"`
}

// Validate checks the names and the signs.
func (q Quotas) Validate() error {
	if q.Default < 0 {
		return errors.New("the default quota is negative")
	}
	for namespace, quota := range q.Namespaces {
		if err := ValidateNamespace(namespace); err != nil {
			return err
		}
		if quota < 0 {
			return fmt.Errorf("the quota of namespace %s is negative", namespace)
		}
	}
	return nil
}
