// Package credentials issues and renews what the daemons of a cluster mount, in steps that running jobs can follow.
package credentials

import (
	"encoding/json"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/identity"
	"shuffleboard.dev/shuffleboard/wire"
)

// overlap is how long a replaced CA or token key stays good. It outlasts every pass.
const overlap = 2 * identity.PassLifetime

// Ledger is all that the operator has decided about a cluster's credentials, and the settings that go with them.
// Each of the cluster's two Secrets holds a copy, so that either can be made again from the other.
type Ledger struct {
	Cluster types.UID `json:"cluster"`
	// Rotation is the last value of the rotate annotation.
	Rotation string `json:"rotation,omitempty"`

	// TLS and ObjectStore are what the daemons run with. They follow the spec once running jobs allow it.
	TLS         bool                  `json:"tls"`
	ObjectStore *v1alpha1.ObjectStore `json:"objectStore,omitempty"`
	// Copied holds the last good files from the object store's Secrets.
	Copied identity.Files `json:"copied,omitempty"`

	Own       *authority   `json:"own,omitempty"`
	Serving   *certificate `json:"serving,omitempty"`
	Trusted   []entry      `json:"trusted,omitempty"`
	TokenKeys []entry      `json:"tokenKeys"`
}

// entry is a CA or a token key, from before it is used until well after.
type entry struct {
	Text string `json:"text"`
	// Announced is when the entry was added. It is zero once everyone is taken to know the entry.
	Announced time.Time `json:"announced,omitzero"`
	// Retired is when it went out of use.
	Retired time.Time `json:"retired,omitzero"`
}

func (e entry) known() bool { return e.Announced.IsZero() }

func (e entry) lapsed(now time.Time) bool {
	return !e.Retired.IsZero() && now.Sub(e.Retired) >= overlap
}

func join(entries []entry) (text []byte) {
	for _, e := range entries {
		text = append(text, e.Text...)
	}
	return text
}

// Usable says whether daemons can start. With TLS, they cannot before there is a certificate.
func (l *Ledger) Usable() bool { return !l.TLS || l.Serving != nil }

// Authorities is the PEM text of the CAs that clients are to trust, and empty with TLS off.
func (l *Ledger) Authorities() string {
	if !l.TLS {
		return ""
	}
	return string(join(l.Trusted))
}

// Source is where the certificate in use came from, and empty while there is none.
func (l *Ledger) Source() v1alpha1.TLSSource {
	switch {
	case !l.TLS:
		return v1alpha1.TLSDisabled
	case l.Serving == nil:
		return ""
	}
	return l.Serving.Source
}

// InEffect is the cluster without the changes that wait for running jobs.
func (l *Ledger) InEffect(cluster *v1alpha1.ShuffleCluster) *v1alpha1.ShuffleCluster {
	cluster = cluster.DeepCopy()
	cluster.Spec.TLS.Disabled, cluster.Spec.ObjectStore = !l.TLS, l.ObjectStore.DeepCopy()
	return cluster
}

// ForCalls is what the operator calls the daemons with.
func (l *Ledger) ForCalls(host string) (*identity.Credentials, error) {
	// With no certificate there is no daemon to call.
	return identity.ParseForCalls(l.files(), identity.Options{ServerName: host, NoTLS: l.Authorities() == ""})
}

func (l *Ledger) files() identity.Files {
	files := identity.Files{identity.TokenKeyFile: join(l.TokenKeys)}
	maps.Copy(files, l.Copied)
	if l.Serving != nil {
		files[identity.CertFile], files[identity.KeyFile], files[identity.AuthoritiesFile] = l.Serving.Cert, l.Serving.Key, join(l.Trusted)
	}
	return files
}

func policy(spec v1alpha1.ShuffleClusterSpec) []byte {
	quotas := wire.Quotas{Namespaces: map[string]int64{}}
	if spec.Quotas.Default != nil {
		quotas.Default = quotaBytes(*spec.Quotas.Default)
	}
	for namespace, quota := range spec.Quotas.Namespaces {
		quotas.Namespaces[namespace] = quotaBytes(quota)
	}
	return encode(identity.Policy{Namespaces: spec.Namespaces, Quotas: quotas})
}

// quotaBytes caps a quantity, whose Value would overflow.
func quotaBytes(quota v1alpha1.Quota) int64 {
	const most = 1 << 60
	if quota.CmpInt64(most) > 0 {
		return most
	}
	return quota.Value()
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // Texts, numbers and times always encode.
	return encoded
}
