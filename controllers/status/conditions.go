package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

// outageGrace keeps a cluster Ready while its only daemon restarts.
const outageGrace = 30 * time.Second

func (o Observation) conditions() []metav1.Condition {
	conditions := slices.Clone(o.Cluster.Status.Conditions)
	set := func(kind string, status metav1.ConditionStatus, why Problem) {
		if status == "" {
			meta.RemoveStatusCondition(&conditions, kind)
			return
		}
		meta.SetStatusCondition(&conditions, metav1.Condition{
			Type: kind, Status: status, Reason: why.Reason, Message: Shorten(why.Message),
			ObservedGeneration: o.Cluster.Generation, LastTransitionTime: metav1.NewTime(o.Now).Rfc3339Copy(),
		})
	}
	// The other conditions are true exactly when they have something to say.
	setAbnormal := func(kind string, why Problem) {
		if why.Reason == "" {
			set(kind, metav1.ConditionFalse, Problem{Reason: v1alpha1.AsExpectedReason})
		} else {
			set(kind, metav1.ConditionTrue, why)
		}
	}

	problems := o.Problems()
	ready, whyReady := o.readiness(problems)
	var degraded, reconciling, stalled Problem
	if len(problems) > 0 {
		degraded = joined(problems)
	}
	switch {
	case o.Deletion.Reason != "":
		reconciling = o.Deletion
	case degraded.Reason == v1alpha1.InvalidSpecReason:
		stalled = problems[0]
	case degraded.Reason == v1alpha1.ApplyFailedReason:
		reconciling = problems[0]
	case !ready:
		reconciling = whyReady
	case o.Waiting().Reason != "":
		reconciling = o.Waiting()
	case slices.ContainsFunc(o.Daemons, func(d Daemon) bool { return d.Retiring() && !d.Stopping() }):
		reconciling = Problem{v1alpha1.RollingOutReason, "daemons that the pools no longer cover leave as others can take their data"}
	case slices.ContainsFunc(o.DaemonSets, o.rollingOut):
		reconciling = Problem{v1alpha1.RollingOutReason, "some daemons do not yet run the current spec"}
	}
	if ready {
		set(v1alpha1.ReadyCondition, metav1.ConditionTrue, whyReady)
	} else {
		set(v1alpha1.ReadyCondition, metav1.ConditionFalse, whyReady)
	}
	setAbnormal(v1alpha1.DegradedCondition, degraded)
	setAbnormal(v1alpha1.ReconcilingCondition, reconciling)
	setAbnormal(v1alpha1.StalledCondition, stalled)
	state, why := o.certificateState()
	set(v1alpha1.CertificateReadyCondition, state, why)
	state, why = o.storeState()
	set(v1alpha1.ObjectStoreReadyCondition, state, why)
	return conditions
}

// readiness needs a node for each copy at first, as far as there are nodes. After that one is enough, as it is for
// a job, so that nodes can come and go.
func (o Observation) readiness(problems []Problem) (bool, Problem) {
	if o.Deletion.Reason != "" {
		return false, o.Deletion
	}
	serving, desired := o.ServingNodes(), o.desiredNodes()
	tally := fmt.Sprintf("%d of %s serving", serving, count(desired, "node"))
	ready := serving >= max(1, min(desired, o.Cluster.Spec.Copies))
	if meta.IsStatusConditionTrue(o.Cluster.Status.Conditions, v1alpha1.ReadyCondition) {
		ready = serving > 0 || o.Now.Sub(o.LastServed) < outageGrace
	}
	switch {
	case ready:
		return true, Problem{v1alpha1.NodesServingReason, tally}
	case len(problems) > 0 && problems[0].Reason != v1alpha1.TooFewNodesReason && problems[0].Reason != v1alpha1.ObjectStoreFailedReason:
		return false, Problem{problems[0].Reason, tally + "; " + problems[0].Message}
	}
	return false, Problem{v1alpha1.StartingReason, tally + "; waiting for the daemons to start"}
}

// PodsAreCurrent says whether each node of a DaemonSet has a pod of its latest template, running or not.
func PodsAreCurrent(set *appsv1.DaemonSet) bool {
	return set.Status.ObservedGeneration >= set.Generation && set.Status.UpdatedNumberScheduled >= set.Status.DesiredNumberScheduled
}

// rollingOut says whether a pool has an old daemon left, or a new one that is still on its way up.
func (o Observation) rollingOut(set *appsv1.DaemonSet) bool {
	if !PodsAreCurrent(set) {
		return true
	}
	return meta.IsStatusConditionTrue(o.Cluster.Status.Conditions, v1alpha1.ReconcilingCondition) &&
		slices.ContainsFunc(o.Daemons, func(d Daemon) bool {
			return d.Pool() == set.Labels[v1alpha1.PoolLabel] && !d.Serves() && d.settling(o.Now)
		})
}

func joined(problems []Problem) Problem {
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = problem.Message
	}
	return Problem{problems[0].Reason, strings.Join(messages, "; ")}
}
