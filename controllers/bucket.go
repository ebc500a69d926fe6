package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/status"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/wire"
)

// busyRounds is how many rounds a deletion waits for a daemon that is still removing objects.
const busyRounds = 360

// emptyBucket has a daemon remove a deleted cluster's objects, and says what the deletion still waits for.
// It follows the purge, after which no daemon uploads.
func (r *reconciler) emptyBucket(ctx context.Context, seen status.Observation, memory *memory) status.Problem {
	state, location := memory.purge, workloads.Location(seen.Cluster, seen.ObjectStore())
	if location == "" {
		return status.Problem{}
	}
	if state.emptyingSince.IsZero() {
		state.emptyingSince, state.lastProgress = seen.Now, seen.Now
	}
	err := errors.New("no daemon answers")
	var daemon status.Daemon
	if able := slices.DeleteFunc(seen.StoreUsers(), func(d status.Daemon) bool { return !d.Answers() }); len(able) > 0 {
		daemon = able[state.failures%len(able)]
		err = removeObjects(ctx, memory.daemons, daemon)
	}
	switch {
	case err == nil:
		return status.Problem{}
	case wire.CodeOf(err) == wire.Busy && daemon.Uploads():
		state.lastProgress = time.Now()
	default:
		state.failures++
	}
	if seen.Now.Sub(state.lastProgress) < patientRounds*r.Interval && seen.Now.Sub(state.emptyingSince) < busyRounds*r.Interval {
		return status.Problem{Reason: v1alpha1.RemovingDataReason, Message: "removing the objects under " + location}
	}
	r.event(seen.Cluster, corev1.EventTypeWarning, status.Problem{
		Reason: v1alpha1.ObjectsLeftReason, Message: fmt.Sprintf("any objects under %s stay: %q", location, err.Error()),
	})
	return status.Problem{}
}

// emptiedForMove is false while a daemon is still removing objects from a place that the spec has left, where nobody
// would remove them later. A live app might upload meanwhile, so with one the daemons' own cleanup has to do.
func emptiedForMove(ctx context.Context, seen status.Observation, caller *wire.Client) bool {
	if len(seen.Apps) > 0 || workloads.Location(seen.Cluster, seen.ObjectStore()) == workloads.Location(seen.Cluster, seen.Cluster.Spec.ObjectStore) {
		return true
	}
	users := seen.StoreUsers()
	i := slices.IndexFunc(users, func(d status.Daemon) bool { return d.Answers() && d.Uploads() })
	return i < 0 || wire.CodeOf(removeObjects(ctx, caller, users[i])) != wire.Busy
}

func removeObjects(ctx context.Context, caller *wire.Client, daemon status.Daemon) error {
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	return caller.EmptyBucket(ctx, daemon.Member().URL)
}
