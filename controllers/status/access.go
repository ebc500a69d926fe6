package status

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// ObjectStore is the store in effect, which is not the spec's while a change waits.
func (o Observation) ObjectStore() *v1alpha1.ObjectStore {
	if o.Credentials.Ledger == nil {
		return nil
	}
	return o.Credentials.ObjectStore
}

// StoreUsers are the daemons that run with the store in effect.
func (o Observation) StoreUsers() []Daemon {
	return slices.DeleteFunc(slices.Clone(o.Daemons), func(d Daemon) bool { return !workloads.UsesStore(&d.Pod.Spec, o.Cluster, o.ObjectStore()) })
}

// Uploads says whether the daemon has a bucket that works.
func (d Daemon) Uploads() bool {
	return d.Answer != nil && d.Answer.ObjectStore != nil && d.Answer.ObjectStore.Problem == ""
}

// certificateState has no status with TLS off.
func (o Observation) certificateState() (metav1.ConditionStatus, Problem) {
	switch state := o.Credentials; {
	case state.CertificateErr != nil:
		message := strings.TrimSuffix(fmt.Sprintf("%v; %s", state.CertificateErr, state.Certificate), "; ")
		return metav1.ConditionFalse, Problem{v1alpha1.CertificateInvalidReason, message}
	case state.Certificate != "" && state.TLS:
		return metav1.ConditionTrue, Problem{v1alpha1.AsExpectedReason, state.Certificate}
	}
	return "", Problem{}
}

// storeState has no status without an object store.
func (o Observation) storeState() (metav1.ConditionStatus, Problem) {
	if o.ObjectStore() == nil {
		return "", Problem{}
	}
	if err := o.Credentials.StoreErr; err != nil {
		return metav1.ConditionFalse, Problem{v1alpha1.ObjectStoreFailedReason, err.Error()}
	}
	location, tried := workloads.Location(o.Cluster, o.ObjectStore()), false
	var failures []Problem
	for _, daemon := range o.StoreUsers() {
		if daemon.Answer == nil || daemon.Answer.ObjectStore == nil {
			continue
		}
		tried = true
		if cause := daemon.Answer.ObjectStore.Problem; cause != "" {
			failures = append(failures, Problem{v1alpha1.ObjectStoreFailedReason, fmt.Sprintf("node %s cannot use %s: %.600q", daemon.Node, location, cause)})
		}
	}
	switch {
	case len(failures) > 0:
		return metav1.ConditionFalse, firstOfEach(failures)[0]
	case tried:
		return metav1.ConditionTrue, Problem{v1alpha1.AsExpectedReason, "objects go under " + location}
	}
	return metav1.ConditionUnknown, Problem{v1alpha1.StartingReason, "no daemon has tried " + location + " yet"}
}

// Waiting describes the changes of the spec that are held back, and has no reason if there are none.
func (o Observation) Waiting() Problem {
	if len(o.Credentials.Waiting) == 0 {
		return Problem{}
	}
	return Problem{v1alpha1.ChangeWaitingReason, strings.Join(o.Credentials.Waiting, "; ")}
}
