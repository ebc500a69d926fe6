package podwebhook

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

const (
	tokenVolume = "shuffleboard-token"
	tokenDir    = "/" + tokenVolume
	tokenName   = "token"
	caVariable  = "SHUFFLEBOARD_CA"
)

// target is the cluster that a pod is wired to.
type target struct {
	name     string
	endpoint string
	// authorities is the PEM text of the CAs to trust, and empty with TLS off.
	authorities string
}

// addToken projects a token of the pod's ServiceAccount that only this cluster accepts. It takes the place of the
// one that a copy of another cluster's pod has.
func addToken(pod *corev1.PodSpec, cluster string) {
	volume := corev1.Volume{Name: tokenVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		// Spark images run as any user. The kubelet narrows this where the pod names its user or group.
		DefaultMode: new(int32(0o644)),
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Audience: workloads.Audience(cluster), Path: tokenName, ExpirationSeconds: new(int64(3600)),
		}}},
	}}}
	if i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == tokenVolume }); i >= 0 {
		pod.Volumes[i] = volume
	} else {
		pod.Volumes = append(pod.Volumes, volume)
	}
}

// addAccess gives a container what any client needs, whether or not it is Spark.
func addAccess(container *corev1.Container, cluster target) {
	mountReadOnly(container, tokenVolume, tokenDir)
	setVariable(container, corev1.EnvVar{Name: "SHUFFLEBOARD_ENDPOINT", Value: cluster.endpoint})
	setVariable(container, corev1.EnvVar{Name: "SHUFFLEBOARD_TOKEN_FILE", Value: path.Join(tokenDir, tokenName)})
	if cluster.authorities != "" || variable(container, caVariable) != nil {
		setVariable(container, corev1.EnvVar{Name: caVariable, Value: cluster.authorities})
	}
}

func mountReadOnly(container *corev1.Container, volume, dir string) {
	if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && m.MountPath == dir }) {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: dir, ReadOnly: true})
	}
}
