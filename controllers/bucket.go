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
	able := slices.DeleteFunc(seen.StoreUsers(), func(d status.Daemon) bool { return !d.Answers() })
	if len(able) > 0 {
		call, cancel := context.WithTimeout(ctx, purgeTimeout)
		defer cancel()
		err = memory.daemons.EmptyBucket(call, able[state.failures%len(able)].Member().URL)
	}
	switch {
	case err == nil:
		return status.Problem{}
	case wire.CodeOf(err) == wire.Busy:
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
