// Package hooks does for the chart what Helm cannot. Each function waits until its context ends, at most.
package hooks

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
)

// ApplyCRD applies a manifest as Helm, so that a later install over the CRD meets no conflict.
func ApplyCRD(ctx context.Context, c client.Client, manifest []byte) error {
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return fmt.Errorf("parse the CRD: %w", err)
	}
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(&crd), client.FieldOwner("helm"), client.ForceOwnership)
}

// AwaitReady waits for a cluster's Ready condition.
func AwaitReady(ctx context.Context, c client.Client, name string) error {
	return await(ctx, func() (string, error) {
		var cluster v1alpha1.ShuffleCluster
		err := c.Get(ctx, client.ObjectKey{Name: name}, &cluster)
		if meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ReadyCondition) {
			return "", nil
		}
		return describe(cluster), err
	})
}

// DeleteClusters deletes every cluster, and waits for the operator to let them go.
func DeleteClusters(ctx context.Context, c client.Client) error {
	err := c.DeleteAllOf(ctx, &v1alpha1.ShuffleCluster{})
	if meta.IsNoMatchError(err) {
		return nil // The CRD is gone, and the clusters with it.
	} else if err != nil {
		return err
	}
	return await(ctx, func() (string, error) {
		var clusters v1alpha1.ShuffleClusterList
		err := c.List(ctx, &clusters)
		var left []string
		for _, cluster := range clusters.Items {
			left = append(left, describe(cluster))
		}
		return strings.Join(left, "; "), err
	})
}

func describe(cluster v1alpha1.ShuffleCluster) string {
	if ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ReadyCondition); ready != nil {
		return fmt.Sprintf("ShuffleCluster %s: %s", cluster.Name, ready.Message)
	}
	return fmt.Sprintf("ShuffleCluster %s: no word from the operator", cluster.Name)
}

// await polls until nothing is pending, and logs each change in what is.
func await(ctx context.Context, pending func() (string, error)) error {
	var last string
	for {
		now, err := pending()
		if err != nil {
			now = err.Error()
		}
		if now == "" {
			return nil
		}
		if now != last && ctx.Err() == nil {
			log.FromContext(ctx).Info("Waiting", "for", now)
			last = now
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for %s", ctx.Err(), last)
		case <-time.After(time.Second):
		}
	}
}
