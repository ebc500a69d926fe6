package workloads

import (
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/prepare"
)

const dataVolumePrefix = "data-"

// isData tells our volumes from those that admission adds to a pod.
func isData(volume corev1.Volume) bool { return strings.HasPrefix(volume.Name, dataVolumePrefix) }

// addVolumes gives the pod's daemon a data directory on each volume.
func (in Install) addVolumes(pod *corev1.PodSpec, cluster string, volumes []v1alpha1.Volume) {
	daemon := &pod.Containers[0]
	var hostMounts []corev1.VolumeMount
	var parents []corev1.Volume
	hostPaths := map[string]bool{}
	for i, volume := range volumes {
		source := volumeSource(cluster, volume)
		mount := corev1.VolumeMount{Name: fmt.Sprint(dataVolumePrefix, i), MountPath: fmt.Sprintf("/data/%d", i)}
		// The root of a claim has lost+found in it, and the root of an emptyDir is open to everyone.
		dataDir := path.Join(mount.MountPath, OperatorName)
		if source.HostPath != nil {
			if hostPaths[source.HostPath.Path] {
				continue
			}
			hostPaths[source.HostPath.Path] = true
			hostMounts = append(hostMounts, mount)
			parents = append(parents, corev1.Volume{Name: "parent-of-" + mount.Name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{
				Path: path.Dir(source.HostPath.Path), Type: source.HostPath.Type,
			}}})
			dataDir = mount.MountPath
		}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: source})
		daemon.VolumeMounts = append(daemon.VolumeMounts, mount)
		daemon.Args = append(daemon.Args, "--data-dir="+dataDir)
	}
	if LosesData(pod, nil) {
		daemon.Args = append(daemon.Args, "--evacuate-on-exit")
	}
	if len(hostMounts) > 0 {
		pod.Volumes = append(pod.Volumes, parents...)
		pod.InitContainers = []corev1.Container{in.prepareVolumes(hostMounts, parents, daemon.Resources)}
	}
}

func volumeSource(cluster string, volume v1alpha1.Volume) corev1.VolumeSource {
	switch {
	case volume.HostPath != nil:
		// The daemon sees only the cluster's own directory, whatever path the pool names.
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{
			Path: path.Join(volume.HostPath.Path, OperatorName, cluster), Type: new(corev1.HostPathDirectoryOrCreate),
		}}
	case volume.EmptyDir != nil:
		return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: volume.EmptyDir.SizeLimit}}
	default:
		return corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: volume.Ephemeral.StorageClassName,
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: volume.Ephemeral.Size}},
			}},
		}}
	}
}

// prepareVolumes is the one container that runs as root: the kubelet makes a hostPath root's, and ignores fsGroup.
func (in Install) prepareVolumes(mounts []corev1.VolumeMount, parents []corev1.Volume, resources corev1.ResourceRequirements) corev1.Container {
	container := in.Container("prepare-volumes", "prepare-volumes")
	for i, mount := range mounts {
		parent := corev1.VolumeMount{Name: parents[i].Name, MountPath: prepare.ParentOf(mount.MountPath), ReadOnly: true}
		container.Args, container.VolumeMounts = append(container.Args, mount.MountPath), append(container.VolumeMounts, mount, parent)
	}
	container.Resources = resources
	container.SecurityContext.RunAsNonRoot = new(false)
	container.SecurityContext.RunAsUser = new(int64(0))
	container.SecurityContext.Capabilities.Add = []corev1.Capability{"CHOWN"}
	return container
}

// capacity is the most that a daemon may store, or 0 for no limit. The daemon cannot see the size limit of an
// emptyDir, and past it the kubelet evicts the pod with all its data.
func capacity(pool v1alpha1.Pool) int64 {
	var limit int64
	if pool.Capacity != nil {
		limit = pool.Capacity.Value()
	}
	for _, volume := range pool.Volumes {
		if volume.EmptyDir == nil || volume.EmptyDir.SizeLimit == nil {
			continue
		}
		if safe := volume.EmptyDir.SizeLimit.Value() / 10 * 9; safe > 0 && (limit == 0 || safe < limit) {
			limit = safe
		}
	}
	return limit
}
