package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Container runs a subcommand of the image, with no privileges. It passes Pod Security restricted in any pod.
func (in Install) Container(name string, args ...string) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    in.Image,
		ImagePullPolicy:          in.ImagePullPolicy,
		Args:                     args,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// AddPullSecrets adds the image's pull secrets, and any others, to a pod that lacks them.
func (in Install) AddPullSecrets(pod *corev1.PodSpec, others ...corev1.LocalObjectReference) {
	var secrets []corev1.LocalObjectReference
	for _, name := range in.ImagePullSecrets {
		secrets = append(secrets, corev1.LocalObjectReference{Name: name})
	}
	for _, secret := range append(secrets, others...) {
		if !slices.Contains(pod.ImagePullSecrets, secret) {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, secret)
		}
	}
}

// FieldVariable is an environment variable that holds a field of its own pod.
func FieldVariable(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path},
	}}
}
