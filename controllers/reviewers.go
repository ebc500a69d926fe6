package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// reviewers is what the one ClusterRoleBinding that all clusters share was last seen to hold.
type reviewers struct {
	sync.Mutex
	subjects []rbacv1.Subject
	seenAt   time.Time
}

// bindReviewers lets the daemons of every cluster, and nobody else, create TokenReviews through the chart's binding.
func (r *reconciler) bindReviewers(ctx context.Context) error {
	r.reviewers.Lock()
	defer r.reviewers.Unlock()
	var clusters v1alpha1.ShuffleClusterList
	if err := r.cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var subjects []rbacv1.Subject
	for i := range clusters.Items {
		subjects = append(subjects, r.DaemonAccount(clusters.Items[i].Name))
	}
	slices.SortFunc(subjects, func(a, b rbacv1.Subject) int { return strings.Compare(a.Name, b.Name) })
	if slices.Equal(subjects, r.reviewers.subjects) && time.Since(r.reviewers.seenAt) < stepPause {
		return nil
	}
	var binding rbacv1.ClusterRoleBinding
	err := r.api.Get(ctx, client.ObjectKey{Name: workloads.ReviewersBinding}, &binding)
	if err == nil && !slices.Equal(subjects, binding.Subjects) {
		change := client.MergeFrom(binding.DeepCopy())
		binding.Subjects = subjects
		err = r.api.Patch(ctx, &binding, change)
	}
	if err != nil {
		return fmt.Errorf("let the daemons review tokens: %w", err)
	}
	r.reviewers.subjects, r.reviewers.seenAt = binding.Subjects, time.Now()
	return nil
}
