package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/status"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/survey"
	"shuffleboard.dev/shuffleboard/wire"
)

// observe surveys the cluster's daemons, and finds out why any are missing.
func (r *reconciler) observe(ctx context.Context, seen *status.Observation, memory *memory) error {
	var pods corev1.PodList
	if err := r.cache.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingLabels(workloads.Labels(seen.Cluster.Name))); err != nil {
		return err
	}
	seen.Daemons = status.Daemons(pods.Items)
	var members []wire.Member
	for _, daemon := range seen.Daemons {
		if daemon.Started() {
			members = append(members, daemon.Member())
		}
	}
	report := memory.surveyor.Run(ctx, members, int(seen.Cluster.Spec.Copies))
	answers := map[string]*survey.Node{}
	for _, node := range report.Nodes {
		if node.Err == nil {
			answers[node.Name] = &node
		}
	}
	for i := range seen.Daemons {
		seen.Daemons[i].Answer = answers[seen.Daemons[i].Node]
	}
	seen.Now, seen.Apps = time.Now(), report.Apps
	if seen.ServingNodes() > 0 {
		memory.lastServed = seen.Now
	}
	seen.LastServed = memory.lastServed

	podsOf := map[string]int32{}
	for _, pod := range pods.Items {
		podsOf[pod.Labels[v1alpha1.PoolLabel]]++
	}
	seen.Refusals = map[types.UID]string{}
	for _, set := range seen.DaemonSets {
		if podsOf[set.Labels[v1alpha1.PoolLabel]] < set.Status.DesiredNumberScheduled {
			refusal, err := r.refusal(ctx, set)
			if err != nil {
				return err
			}
			seen.Refusals[set.UID] = refusal
		}
	}
	return nil
}

// refusal is the error from a DaemonSet's last try at making a pod, if that failed. Only its events hold that.
func (r *reconciler) refusal(ctx context.Context, set *appsv1.DaemonSet) (string, error) {
	var events corev1.EventList
	if err := r.api.List(ctx, &events, client.InNamespace(set.Namespace), client.MatchingFields{"involvedObject.uid": string(set.UID)}); err != nil {
		return "", fmt.Errorf("list the events of DaemonSet %s: %w", set.Name, err)
	}
	tries := slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return e.Reason != "FailedCreate" && e.Reason != "SuccessfulCreate" })
	if len(tries) == 0 {
		return "", nil
	}
	last := slices.MaxFunc(tries, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	if last.Type != corev1.EventTypeWarning {
		return "", nil
	}
	return last.Message, nil
}
