package status

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/wire"
)

// Problem is the reason and message of a condition or an event.
type Problem struct {
	Reason  string
	Message string
}

// maxMessage keeps a message within the 1 KiB that an event may hold.
const maxMessage = 1000

// Shorten cuts a message down to what a condition or an event takes.
func Shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "…"
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Problems lists what is wrong, causes before effects, with one entry for each reason.
func (o Observation) Problems() []Problem {
	var found []Problem
	add := func(reason, format string, args ...any) {
		found = append(found, Problem{reason, fmt.Sprintf(format, args...)})
	}
	if apierrors.IsInvalid(o.ApplyErr) {
		add(v1alpha1.InvalidSpecReason, "%v", o.ApplyErr)
	} else if o.ApplyErr != nil {
		add(v1alpha1.ApplyFailedReason, "%v", o.ApplyErr)
	}
	if state, why := o.certificateState(); state == metav1.ConditionFalse {
		found = append(found, why)
	}
	for _, set := range o.DaemonSets {
		found = append(found, o.poolProblem(set))
	}
	for _, daemon := range o.Daemons {
		found = append(found, daemon.problem(o.Now))
	}
	for _, daemon := range o.Daemons {
		for _, pod := range daemon.Blocked {
			add(v1alpha1.PoolsOverlapReason, "node %s matches the pools %s and %s, and runs only the first: make them disjoint",
				daemon.Node, daemon.Pool(), pod.Labels[v1alpha1.PoolLabel])
		}
	}
	if state, why := o.storeState(); state == metav1.ConditionFalse {
		found = append(found, why)
	}
	takers := slices.ContainsFunc(o.Daemons, func(d Daemon) bool { return d.Serves() && d.Answer.State == wire.Serving })
	for _, daemon := range o.Daemons {
		if !takers && daemon.Answer != nil && daemon.Answer.SegmentsToMove > 0 && !daemon.Uploads() {
			add(v1alpha1.EvacuationBlockedReason, "node %s is leaving, and no node that stays has room for its data", daemon.Node)
		}
	}
	if desired, copies := o.desiredNodes(), o.Cluster.Spec.Copies; desired > 0 && desired < copies {
		add(v1alpha1.TooFewNodesReason, "spec.copies is %d, but the pools have %s", copies, count(desired, "node"))
	}
	var short int
	for _, app := range o.Apps {
		for _, shuffle := range app.Shuffles {
			short += shuffle.UnderReplicated
		}
	}
	if short > 0 {
		add(v1alpha1.UnderReplicatedReason, "too few copies of %s", count(short, "segment"))
	}
	return firstOfEach(found)
}

func (o Observation) poolProblem(set *appsv1.DaemonSet) Problem {
	pool := set.Labels[v1alpha1.PoolLabel]
	if refusal := o.Refusals[set.UID]; refusal != "" {
		var advice string
		if strings.Contains(refusal, "PodSecurity") {
			advice = fmt.Sprintf("Pod Security forbids hostPath here: run `kubectl label --overwrite namespace %s "+
				"pod-security.kubernetes.io/enforce=privileged`, or use an emptyDir or ephemeral volume. ", set.Namespace)
		}
		return Problem{v1alpha1.PodsRefusedReason, fmt.Sprintf("pool %s: %s%s", pool, advice, refusal)}
	}
	if set.Status.ObservedGeneration == set.Generation && set.Status.DesiredNumberScheduled == 0 {
		return Problem{v1alpha1.NoMatchingNodesReason, fmt.Sprintf("pool %s matches no node: check its nodeSelector, affinity and tolerations", pool)}
	}
	return Problem{}
}

func firstOfEach(problems []Problem) []Problem {
	var firsts []Problem
	counts := map[string]int{}
	for _, problem := range slices.DeleteFunc(problems, func(p Problem) bool { return p.Reason == "" }) {
		if counts[problem.Reason]++; counts[problem.Reason] == 1 {
			firsts = append(firsts, problem)
		}
	}
	for i, first := range firsts {
		if more := counts[first.Reason] - 1; more > 0 {
			firsts[i].Message += fmt.Sprintf(" (and %d more like it)", more)
		}
	}
	return firsts
}

func count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
