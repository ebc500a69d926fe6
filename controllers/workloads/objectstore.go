package workloads

import (
	"fmt"
	"path"
	"strings"

	"github.com/cespare/xxhash/v2"
	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

// ObjectStoreCAFile is the endpoint's CA in the daemons' Secret.
const ObjectStoreCAFile = "object-store-ca.crt"

// Location is the URL under which a cluster keeps its objects, the same however the spec spells it. It is empty with
// no store. The UID keeps clusters of one name apart in a bucket that they share.
func Location(cluster *v1alpha1.ShuffleCluster, store *v1alpha1.ObjectStore) string {
	if store == nil {
		return ""
	}
	endpoint := strings.TrimRight(strings.ToLower(strings.TrimSpace(store.Endpoint)), "/")
	if strings.HasPrefix(endpoint, "http://") {
		endpoint = strings.TrimSuffix(endpoint, ":80")
	} else {
		endpoint = "https://" + strings.TrimSuffix(strings.TrimPrefix(endpoint, "https://"), ":443")
	}
	return endpoint + path.Join("/", strings.TrimSpace(store.Bucket), strings.TrimSpace(store.Prefix), cluster.Name+"-"+string(cluster.UID))
}

// UsesStore says whether a daemon's pod keeps its objects in that store.
func UsesStore(pod *corev1.PodSpec, cluster *v1alpha1.ShuffleCluster, store *v1alpha1.ObjectStore) bool {
	return hasArg(pod, "--object-store="+Location(cluster, store))
}

func objectStoreArgs(cluster *v1alpha1.ShuffleCluster) (args []string) {
	store := cluster.Spec.ObjectStore
	if store == nil {
		return nil
	}
	add := func(flag, value string) {
		if value = strings.TrimSpace(value); value != "" {
			args = append(args, flag+"="+value)
		}
	}
	add("--object-store", Location(cluster, store))
	add("--object-store-region", strings.ToLower(store.Region))
	add("--object-store-style", strings.ToLower(store.Addressing))
	if store.Upload == v1alpha1.UploadAlways {
		add("--upload", "always")
	}
	if store.CASecretName != "" {
		add("--object-store-ca", path.Join(credentialsDir, ObjectStoreCAFile))
	}
	if store.Encryption != nil {
		add("--object-store-encryption", strings.ToLower(store.Encryption.Type))
		add("--object-store-kms-key", store.Encryption.KMSKeyID)
	}
	if store.CacheSize != nil {
		add("--object-store-cache", fmt.Sprint(store.CacheSize.Value()))
	}
	switch credentials := store.Credentials; {
	case credentials.WorkloadIdentity != nil:
		add("--object-store-auth", "workload-identity")
	case credentials.InstanceRole:
		add("--object-store-auth", "instance-role")
	default:
		add("--object-store-keys", credentialsDir)
	}
	return args
}

// accountAnnotations tie the daemons' ServiceAccount to a role of the cloud.
func accountAnnotations(cluster *v1alpha1.ShuffleCluster) map[string]string {
	store := cluster.Spec.ObjectStore
	if store == nil || store.Credentials.WorkloadIdentity == nil || len(store.Credentials.WorkloadIdentity.ServiceAccountAnnotations) == 0 {
		return nil
	}
	annotations := map[string]string{}
	for key, value := range store.Credentials.WorkloadIdentity.ServiceAccountAnnotations {
		annotations[key] = strings.TrimSpace(value)
	}
	return annotations
}

// restartWithAccount makes a change of role roll the daemons: a cloud's webhook reads it only when a pod is created.
func restartWithAccount(template *corev1.PodTemplateSpec, cluster *v1alpha1.ShuffleCluster) {
	if annotations := accountAnnotations(cluster); annotations != nil {
		template.Annotations[v1alpha1.StartupAnnotation] = fmt.Sprintf("%x", xxhash.Sum64String(fmt.Sprintf("%q", annotations)))
	}
}
