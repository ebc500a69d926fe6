package controllers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// ownedKinds are the kinds that workloads builds, in the order to delete them in.
var ownedKinds = []struct {
	object client.Object
	list   client.ObjectList
}{
	{&appsv1.DaemonSet{}, &appsv1.DaemonSetList{}},
	{&networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}},
	{&corev1.Service{}, &corev1.ServiceList{}},
	{&rbacv1.RoleBinding{}, &rbacv1.RoleBindingList{}},
	{&rbacv1.Role{}, &rbacv1.RoleList{}},
	{&corev1.ServiceAccount{}, &corev1.ServiceAccountList{}},
}

// applied is the last apply of one object. While neither side has changed, it need not be sent again.
type applied struct {
	sent, stored client.Object
	// replaced is the version that the cache had at the time, and shows until it catches up.
	replaced string
}

func objectID(object client.Object) string { return fmt.Sprintf("%T %s", object, object.GetName()) }

// applyObjects makes the cluster's objects match its spec, and returns its DaemonSets.
func (r *reconciler) applyObjects(ctx context.Context, cluster *v1alpha1.ShuffleCluster, memory *memory) ([]*appsv1.DaemonSet, error) {
	owners, err := r.owners(ctx, cluster)
	if err == nil && memory.detachedFor != cluster.Generation {
		err = r.detachDisplaced(ctx, cluster)
	}
	if err != nil {
		return memory.daemonSets(), err
	}
	memory.detachedFor = cluster.Generation
	var failures []error
	current := map[string]applied{}
	for _, desired := range r.Build(cluster) {
		desired.SetOwnerReferences(owners)
		id := objectID(desired)
		if last, ok := memory.applied[id].stored.(*appsv1.DaemonSet); ok {
			workloads.AllowForBlocked(desired.(*appsv1.DaemonSet), memory.blocked[last.Labels[v1alpha1.PoolLabel]], last.Status)
		}
		result, err := r.applyIfChanged(ctx, desired, memory.applied[id])
		current[id] = result
		if err != nil {
			failures = append(failures, err)
		}
	}
	memory.applied = current
	if len(failures) > 0 {
		// The pool that a faulty one replaces goes on serving.
		return memory.daemonSets(), errors.Join(failures...)
	}
	return memory.daemonSets(), r.prune(ctx, cluster.Name, current)
}

func (m *memory) daemonSets() (sets []*appsv1.DaemonSet) {
	for _, id := range slices.Sorted(maps.Keys(m.applied)) {
		if set, ok := m.applied[id].stored.(*appsv1.DaemonSet); ok && set.UID != "" {
			sets = append(sets, set)
		}
	}
	return sets
}

func (r *reconciler) applyIfChanged(ctx context.Context, desired client.Object, last applied) (applied, error) {
	cached := desired.DeepCopyObject().(client.Object)
	if err := r.cache.Get(ctx, client.ObjectKeyFromObject(desired), cached); client.IgnoreNotFound(err) != nil {
		return applied{}, err
	}
	version := cached.GetResourceVersion()
	if equality.Semantic.DeepEqual(desired, last.sent) && version != "" && (version == last.stored.GetResourceVersion() || version == last.replaced) {
		return last, nil
	}
	stored := desired.DeepCopyObject().(client.Object)
	if err := apply(ctx, r.api, stored); err != nil {
		return applied{stored: cached}, err
	}
	return applied{sent: desired, stored: stored, replaced: version}, nil
}

// apply sends an object by server-side apply, and replaces it with what the server has stored.
func apply(ctx context.Context, c client.Client, object client.Object, options ...client.ApplyOption) error {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	body := &unstructured.Unstructured{Object: fields}
	body.SetGroupVersionKind(kind)
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(body), append(options, client.ForceOwnership)...); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(body.Object, object)
}

// prune deletes the objects made for a cluster, except those to keep.
func (r *reconciler) prune(ctx context.Context, cluster string, keep map[string]applied) error {
	for _, kind := range ownedKinds {
		list := kind.list.DeepCopyObject().(client.ObjectList)
		if err := r.cache.List(ctx, list, client.InNamespace(r.Namespace), client.MatchingLabels(workloads.Labels(cluster))); err != nil {
			return err
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			if _, kept := keep[objectID(object)]; kept || object.GetDeletionTimestamp() != nil {
				return nil
			}
			return client.IgnoreNotFound(r.api.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}); err != nil {
			return err
		}
	}
	return nil
}

// owners gives a cluster's objects a second owner. With only the cluster, a foreground deletion, which is Argo CD's
// default, would have the garbage collector stop the daemons at once, under live apps and with their data in place.
func (r *reconciler) owners(ctx context.Context, cluster *v1alpha1.ShuffleCluster) ([]metav1.OwnerReference, error) {
	install, err := installOwner(ctx, r.cache, r.Namespace)
	if err != nil || isDeleted(cluster) {
		return []metav1.OwnerReference{install}, err
	}
	return []metav1.OwnerReference{
		{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ShuffleCluster", Name: cluster.Name, UID: cluster.UID, Controller: new(true)},
		install,
	}, nil
}

// installOwner is the operator's Role. What it owns goes at uninstall, once the operator can no longer make it again.
func installOwner(ctx context.Context, c client.Reader, namespace string) (metav1.OwnerReference, error) {
	var role rbacv1.Role
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: workloads.OperatorName}, &role); err != nil {
		return metav1.OwnerReference{}, fmt.Errorf("read the operator's Role: %w", err)
	}
	return metav1.OwnerReference{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role", Name: role.Name, UID: role.UID}, nil
}
