//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/test/s3test"
)

func forcedDeletion(t *testing.T) {
	nodes := workers(t)
	store := startObjectStore(t, s3test.MinIO, "forced")
	applyCluster(t, "forced", store.field(store.Name), nodes...)
	awaitServing(t, "forced", len(nodes))
	j := startLocalJob(t, "forced", nodes[0])
	store.awaitUploaded(j)

	kubectl(t, "delete", "shufflecluster", "forced", "--wait=false")
	awaitEvent(t, "default", "forced", v1alpha1.WaitingForAppsReason)
	require.ElementsMatch(t, awaitCopies(t, "forced", 2*j.run.Paused.Maps), mapsOnDisk(t, "forced", nodes...))
	require.Error(t, store.CheckEmpty(t.Context()))

	kubectl(t, "annotate", "shufflecluster", "forced", v1alpha1.ForceDeleteAnnotation+"=true")
	awaitGone(t, "forced", "pods")
	awaitEmptyDisks(t, "forced", nodes...)
	require.NoError(t, store.CheckEmpty(t.Context()))
}

func deletionWithDeadNode(t *testing.T) {
	nodes := workers(t)
	dead := nodes[len(nodes)-1]
	createCluster(t, "bereaved", 2, nodes...)

	restore := cutPower(t, dead)
	kubectl(t, "delete", "shufflecluster", "bereaved", "--wait=false")
	awaitGone(t, "bereaved")
	require.Contains(t, awaitEvent(t, "default", "bereaved", v1alpha1.DataLeftReason), dead)

	restore()
	awaitGone(t, "bereaved", "pods")
	awaitServing(t, "default", len(nodes))
}
