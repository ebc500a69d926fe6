package nodes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

// terminationTaints are prefixes of the taints that come shortly before a node's end. The cluster autoscaler's
// DeletionCandidate is not one: it comes and goes on nodes that stay.
var terminationTaints = []string{
	"karpenter.sh/disrupt",
	"ToBeDeletedByClusterAutoscaler",
	"aws-node-termination-handler/",
	"cloud.google.com/impending-node-termination",
	corev1.TaintNodeOutOfService,
}

var spotLabels = map[string]string{
	"karpenter.sh/capacity-type":            "spot",
	"eks.amazonaws.com/capacityType":        "spot",
	"node.kubernetes.io/lifecycle":          "spot",
	"cloud.google.com/gke-spot":             "true",
	"cloud.google.com/gke-preemptible":      "true",
	"kubernetes.azure.com/scalesetpriority": "spot",
}

// Departure says why Kubernetes expects a node to go, if it does.
func Departure(node *corev1.Node) v1alpha1.LeavingReason {
	terminates := func(taint corev1.Taint) bool {
		return slices.ContainsFunc(terminationTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
	}
	switch {
	case node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, terminates):
		return v1alpha1.Tainted
	case node.Spec.Unschedulable:
		return v1alpha1.Cordoned
	}
	return ""
}

func isSpot(node *corev1.Node) bool {
	for label, value := range spotLabels {
		if strings.EqualFold(node.Labels[label], value) {
			return true
		}
	}
	return false
}
