package workloads

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestTaintsThatKeepASuccessorOut(t *testing.T) {
	tainted := func(key string) *corev1.Node {
		return &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}}}
	}
	plain, tolerant := &corev1.PodSpec{}, &corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}}

	require.True(t, Displaces(plain, tolerant, tainted("gpu")), "the pool has lost a toleration")
	require.False(t, Displaces(plain, plain, tainted("gpu")), "the taint came later, and the pool has not changed")
	require.True(t, LosesData(plain, tainted("gpu")))
	require.False(t, LosesData(tolerant, tainted("gpu")))
	require.False(t, LosesData(plain, tainted(corev1.TaintNodeNotReady)))
}
