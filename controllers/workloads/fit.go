package workloads

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Displaces says whether a pool's new template would part a running daemon from its data, by not covering the
// daemon's node or one of its hostPaths. The node is nil if it is gone.
func Displaces(template, pod *corev1.PodSpec, node *corev1.Node) bool {
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil && isData(volume) && !slices.ContainsFunc(template.Volumes, func(v corev1.Volume) bool {
			return v.HostPath != nil && v.HostPath.Path == volume.HostPath.Path
		}) {
			return true
		}
	}
	if node == nil {
		return false
	}
	return !selects(template, node) || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return bars(taint, template) && !bars(taint, pod) })
}

// Covers says whether a pool's template would put a daemon on the node.
func Covers(template *corev1.PodSpec, node *corev1.Node) bool {
	return node != nil && selects(template, node) && !barred(template, node)
}

func selects(template *corev1.PodSpec, node *corev1.Node) bool {
	matches, _ := nodeaffinity.NewRequiredNodeAffinity(template.NodeSelector, template.Affinity).Match(node)
	return matches
}

func barred(pod *corev1.PodSpec, node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return bars(taint, pod) })
}

// LosesData says whether the pod's data will be out of reach once the pod ends: a volume goes with it, or a taint
// keeps its successor off the node.
func LosesData(pod *corev1.PodSpec, node *corev1.Node) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return isData(v) && v.HostPath == nil }) ||
		node != nil && barred(pod, node)
}

// conditionTaints come and go with a node's health, and a DaemonSet tolerates most of them by itself.
var conditionTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
	corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure,
}

func bars(taint corev1.Taint, pod *corev1.PodSpec) bool {
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.Contains(conditionTaints, taint.Key) &&
		!slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, true) })
}
