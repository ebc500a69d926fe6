package controllers

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/status"
	"shuffleboard.dev/shuffleboard/wire"
)

// announce records an event for each thing that has begun since the last status.
func (r *reconciler) announce(cluster *v1alpha1.ShuffleCluster, seen status.Observation, memory *memory) {
	current := map[string]bool{}
	isNew := func(fact string) bool {
		known := memory.announced[fact] || current[fact]
		current[fact] = true
		return !known
	}
	tell := func(kind string, news status.Problem) {
		if isNew(news.Reason) {
			r.event(cluster, kind, news)
		}
	}
	for _, problem := range seen.Problems() {
		tell(corev1.EventTypeWarning, problem)
	}
	ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ReadyCondition)
	tell(corev1.EventTypeNormal, status.Problem{Reason: ready.Reason, Message: ready.Message})
	if waiting := seen.Waiting(); waiting.Reason != "" {
		tell(corev1.EventTypeNormal, waiting)
	}
	if cluster.Spec.Bypass {
		tell(corev1.EventTypeNormal, status.Problem{Reason: v1alpha1.BypassedReason, Message: "spec.bypass is set: new jobs use Spark's own shuffle"})
	}

	var leaving, evacuated []string
	for _, daemon := range seen.Daemons {
		if daemon.Leaving == "" {
			continue
		}
		if isNew("leaving " + daemon.Node) {
			leaving = append(leaving, fmt.Sprintf("%s (%s)", daemon.Node, daemon.Leaving))
		}
		if daemon.Answer != nil && daemon.Answer.State == wire.Evacuated && isNew("evacuated "+daemon.Node) {
			evacuated = append(evacuated, daemon.Node)
		}
	}
	if len(leaving) > 0 {
		r.event(cluster, corev1.EventTypeNormal, status.Problem{Reason: v1alpha1.NodeLeavingReason, Message: "moving data off " + strings.Join(leaving, ", ")})
	}
	if len(evacuated) > 0 {
		r.event(cluster, corev1.EventTypeNormal, status.Problem{Reason: v1alpha1.NodeEvacuatedReason, Message: "safe to remove: " + strings.Join(evacuated, ", ")})
	}
	memory.announced = current
}

func (r *reconciler) event(about runtime.Object, kind string, news status.Problem) {
	r.events.Eventf(about, nil, kind, news.Reason, "Survey", "%s", status.Shorten(news.Message))
}
