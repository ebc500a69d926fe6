package identity

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"shuffleboard.dev/shuffleboard/wire"
)

// Policy is policy.json.
type Policy struct {
	// Namespaces may use the cluster. With none, all may.
	Namespaces []string    `json:"namespaces,omitempty"`
	Quotas     wire.Quotas `json:"quotas,omitzero"`
}

// Allows says whether a namespace may use the cluster.
func (p Policy) Allows(namespace string) bool {
	return len(p.Namespaces) == 0 || slices.Contains(p.Namespaces, namespace)
}

// parsePolicy is strict, because a misspelt field would let everyone in.
func parsePolicy(text []byte) (policy Policy, err error) {
	decoder := json.NewDecoder(strings.NewReader(wire.TrimText(text)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&policy); err != nil {
		return policy, fmt.Errorf(`it is not like {"namespaces": ["etl"], "quotas": {"default": BYTES, "namespaces": {"etl": BYTES}}}: %w`, err)
	}
	if decoder.More() {
		return policy, errors.New("text follows the closing brace")
	}
	if policy.Namespaces != nil && len(policy.Namespaces) == 0 {
		return policy, errors.New("name at least one namespace, or leave the list out to allow all")
	}
	for _, namespace := range policy.Namespaces {
		err = errors.Join(err, wire.ValidateNamespace(namespace))
	}
	return policy, errors.Join(err, policy.Quotas.Validate())
}
