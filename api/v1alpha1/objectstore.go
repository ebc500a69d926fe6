package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// ObjectStore is an S3 bucket that holds map output beside the nodes' disks.
type ObjectStore struct {
	// Endpoint is a host with an optional port, such as s3.eu-west-1.amazonaws.com. The scheme is https unless it is given.
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.trim().lowerAscii().matches('^(https?://)?([a-z0-9]([-._a-z0-9]*[a-z0-9.])?|[[][0-9a-f:.]+[]])(:[1-9][0-9]{0,4})?/*$') && isURL((self.contains('://') ? '' : 'https://') + self.trim())",message="must be a host with an optional scheme and port, such as s3.eu-west-1.amazonaws.com or http://minio:9000, with no bucket, path or password in it"
	Endpoint string `json:"endpoint"`

	// Bucket must exist.
	// +kubebuilder:validation:MaxLength=80
	// +kubebuilder:validation:XValidation:rule="self.trim().matches('^/*[a-z0-9][-._a-z0-9]{1,61}[a-z0-9]/*$') && !self.trim().matches('[.][-.]|-[.]|^/*[0-9]+([.][0-9]+){3}/*$')",message="must be the bare name of a bucket: 3 to 63 lower-case letters, digits, dots and hyphens, with no s3:// and no path"
	Bucket string `json:"bucket"`

	// Prefix is a folder of the bucket. The cluster keeps to NAME-UID beneath it.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.trim().matches('^[-./=_A-Za-z0-9]*$') && !self.trim().matches('(^|/)[.][.]?(/|$)')",message="must be a path of letters, digits and - . = _ with no '.' or '..' as a part"
	Prefix string `json:"prefix,omitempty"`

	// Region of the bucket. Without it, the daemons ask the endpoint.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.trim().matches('^[-_A-Za-z0-9]*$')",message="must be a region such as eu-west-1"
	Region string `json:"region,omitempty"`

	// Addressing puts the bucket's name in the path or in the host of each request.
	// +kubebuilder:default=Auto
	// +kubebuilder:validation:Enum=Auto;Path;Virtual
	Addressing string `json:"addressing,omitempty"`

	// CASecretName names a Secret whose ca.crt signs the endpoint's certificate.
	CASecretName SecretName `json:"caSecretName,omitempty"`

	// Encryption asks the server to encrypt the objects. Without it, the bucket's default applies.
	Encryption *Encryption `json:"encryption,omitempty"`

	// Upload is WhenNeeded, for disk pressure and evacuation, or Always, soon after each map task.
	// +kubebuilder:default=WhenNeeded
	// +kubebuilder:validation:Enum=WhenNeeded;Always
	Upload string `json:"upload,omitempty"`

	// CacheSize is the memory in which each daemon keeps what it has downloaded. The default is 32Mi.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 && self <= 1099511627776 : !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Ti'))",message="must be a quantity of at least 1Mi and at most 1Ti, such as 256Mi"
	CacheSize *resource.Quantity `json:"cacheSize,omitempty"`

	Credentials ObjectStoreCredentials `json:"credentials"`
}

// UploadAlways is the value of ObjectStore.Upload that is not the default.
const UploadAlways = "Always"

// Encryption is server-side encryption.
//
// +kubebuilder:validation:XValidation:rule="self.type == 'KMS' || !has(self.kmsKeyID)",message="kmsKeyID needs the type KMS"
type Encryption struct {
	// Type is S3, with the server's own keys, or KMS.
	// +kubebuilder:validation:Enum=S3;KMS
	Type string `json:"type"`
	// KMSKeyID is the id, alias or ARN of a key. The default is the server's.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.trim().matches('^[-./:_A-Za-z0-9]+$')",message="must be the id, alias or ARN of a key"
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// ObjectStoreCredentials say how the daemons sign in. They never try another way.
//
// +kubebuilder:validation:XValidation:rule="[has(self.secretName), has(self.workloadIdentity), has(self.instanceRole) && self.instanceRole].exists_one(set, set)",message="set exactly one of secretName, workloadIdentity and instanceRole: true"
type ObjectStoreCredentials struct {
	// SecretName names a Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and optionally AWS_SESSION_TOKEN.
	SecretName SecretName `json:"secretName,omitempty"`
	// WorkloadIdentity uses the role of the daemons' ServiceAccount, which is shuffleboard-NAME.
	WorkloadIdentity *WorkloadIdentity `json:"workloadIdentity,omitempty"`
	// InstanceRole uses the role of each node, from its metadata service.
	InstanceRole bool `json:"instanceRole,omitempty"`
}

// WorkloadIdentity ties the daemons' ServiceAccount to a role of the cloud.
type WorkloadIdentity struct {
	// ServiceAccountAnnotations are put on the ServiceAccount, such as eks.amazonaws.com/role-arn.
	// +kubebuilder:validation:MaxProperties=32
	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations,omitempty"`
}
