package workloads

import (
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SweeperName is the name of a daemon's Sweeper.
func SweeperName(daemon *corev1.Pod) string { return daemon.Name + "-sweep" }

// Sweeper is a pod that empties the hostPaths of a daemon's pod, as the daemon's user. It goes when that pod does.
func (in Install) Sweeper(daemon *corev1.Pod, node string) *corev1.Pod {
	sweep := in.Container("sweep", "empty-volumes")
	// It reserves nothing, so that a full node still admits it.
	none := resource.Quantity{}
	sweep.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: none, corev1.ResourceMemory: none}
	sweep.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("256Mi")}
	var volumes []corev1.Volume
	for _, volume := range daemon.Spec.Volumes {
		if isData(volume) && volume.HostPath != nil {
			mount := corev1.VolumeMount{Name: volume.Name, MountPath: path.Join("/", volume.Name)}
			volumes, sweep.VolumeMounts, sweep.Args = append(volumes, volume), append(sweep.VolumeMounts, mount), append(sweep.Args, mount.MountPath)
		}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: daemon.Namespace, Name: SweeperName(daemon),
			Labels:          map[string]string{"app.kubernetes.io/name": OperatorName, "app.kubernetes.io/component": "sweeper"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: daemon.Name, UID: daemon.UID}},
		},
		Spec: corev1.PodSpec{
			NodeName:                     node,
			ServiceAccountName:           daemon.Spec.ServiceAccountName,
			AutomountServiceAccountToken: new(false),
			PriorityClassName:            daemon.Spec.PriorityClassName,
			Tolerations:                  daemon.Spec.Tolerations,
			ImagePullSecrets:             daemon.Spec.ImagePullSecrets,
			SecurityContext:              daemon.Spec.SecurityContext,
			RestartPolicy:                corev1.RestartPolicyOnFailure,
			Containers:                   []corev1.Container{sweep},
			Volumes:                      volumes,
		},
	}
}
