package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// TLS says where the daemons' certificate comes from. By default the operator issues and renews it.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.secretName) && has(self.disabled) && self.disabled)",message="set secretName or disabled, not both"
type TLS struct {
	// SecretName names a Secret in the operator's namespace with tls.crt, tls.key and ca.crt, as cert-manager writes
	// it. The certificate must be valid for the host of status.endpoint.
	SecretName SecretName `json:"secretName,omitempty"`
	// Disabled sends shuffle data and tokens in the clear. Tokens are still required.
	Disabled bool `json:"disabled,omitempty"`
}

// TLSSource is where the certificate in use came from.
type TLSSource string

// The sources of a certificate.
const (
	TLSFromOperator TLSSource = "Operator"
	TLSFromSecret   TLSSource = "Secret"
	TLSDisabled     TLSSource = "Disabled"
)

// SecretName names a Secret in the operator's namespace.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",message="must be the bare name of a Secret in the operator's namespace: lower case, with no slash, space or line break"
type SecretName string

// Quotas limit the bytes that a namespace holds on each node.
type Quotas struct {
	// Default is for the namespaces that have no quota of their own. Without it, a namespace may hold 9 times the room
	// that is left on a node, which is 90% when it is alone.
	Default *Quota `json:"default,omitempty"`
	// Namespaces gives namespaces a quota of their own.
	// +kubebuilder:validation:MaxProperties=1000
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))",message="each key must be the name of a namespace: up to 63 lower-case letters and digits, with hyphens only between them"
	Namespaces map[string]Quota `json:"namespaces,omitempty"`
}

// Quota is a number of bytes on each node.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 : isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi'))",message="must be a quantity of at least 1Mi, such as 100Gi"
type Quota struct {
	resource.Quantity `json:"-"`
}
