package nodes

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

// guards are the annotations that keep an autoscaler from removing a node.
var guards = []string{"karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/scale-down-disabled"}

// record is what a cluster keeps in an annotation of a node, so that the next leader goes on from the same decisions.
type record struct {
	GuardedSince time.Time              `json:"guardedSince,omitzero"`
	Released     v1alpha1.LeavingReason `json:"released,omitempty"`
	// UnguardedSince is when a node whose guard had expired became free to go.
	UnguardedSince time.Time `json:"unguardedSince,omitzero"`
}

// stored adds the guards that the cluster has set, which leaves out those of someone else.
type stored struct {
	record
	Guards []string `json:"guards,omitempty"`
}

// A record that someone has mangled reads as empty, and is written again.
func parse(annotation string) (s stored) {
	if json.Unmarshal([]byte(annotation), &s) != nil {
		return stored{}
	}
	return s
}

// Annotations are all that the cluster should have on a node, and whether the node has exactly those.
func (p *Planner) Annotations(node *corev1.Node) (annotations map[string]string, current bool) {
	key := v1alpha1.NodeRecordPrefix + p.cluster
	var want stored
	if known := p.nodes[node.Name]; known != nil {
		want.record = known.record
	}
	if want.record == (record{}) {
		_, present := node.Annotations[key]
		return nil, !present
	}
	annotations, current = map[string]string{}, true
	for _, guard := range guards {
		if value, present := node.Annotations[guard]; !want.GuardedSince.IsZero() && (!present || value == "true" && setByUs(node, guard)) {
			want.Guards, annotations[guard] = append(want.Guards, guard), "true"
			current = current && present
		}
	}
	encoded, _ := json.Marshal(want) // Times and strings always encode.
	annotations[key] = string(encoded)
	return annotations, current && node.Annotations[key] == annotations[key]
}

// setByUs says whether any ShuffleCluster has set the guard.
func setByUs(node *corev1.Node, guard string) bool {
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, v1alpha1.NodeRecordPrefix) && slices.Contains(parse(value).Guards, guard) {
			return true
		}
	}
	return false
}
