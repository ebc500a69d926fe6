// Package podwebhook wires the pods that carry the cluster label to that ShuffleCluster.
package podwebhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

// Path is where the chart's webhook configuration sends pods.
const Path = "/wire-pod"

// Handler admits new pods.
type Handler struct {
	workloads.Install
	// Reader must not be a cache, so that a job can follow its cluster's creation at once.
	Reader client.Reader
}

// Handle wires a pod, or refuses it with the reason why it cannot be wired.
func (h Handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	name, labelled := pod.Labels[v1alpha1.ClusterLabel]
	if !labelled {
		return admission.Allowed("")
	}
	var clusters metav1.PartialObjectMetadataList
	clusters.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ShuffleClusterList"))
	if err := h.Reader.List(ctx, &clusters); err != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("list ShuffleClusters: %w", err))
	}
	found := slices.IndexFunc(clusters.Items, func(c metav1.PartialObjectMetadata) bool { return c.Name == name })
	if found < 0 {
		return admission.Denied(fmt.Sprintf("the label %s=%q names no ShuffleCluster; %s", v1alpha1.ClusterLabel, name, choices(clusters.Items)))
	}

	wired := pod.DeepCopy()
	// An executor whose driver has the plugin needs it too, whatever has become of the cluster since.
	if !IsExecutor(&pod) || pod.Annotations[v1alpha1.PluginImageAnnotation] == "" {
		var cluster v1alpha1.ShuffleCluster
		if err := h.Reader.Get(ctx, client.ObjectKey{Name: name}, &cluster); err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		if cluster.Spec.Bypass {
			metav1.SetMetaDataAnnotation(&wired.ObjectMeta, v1alpha1.BypassedAnnotation, "true")
			return patch(&pod, wired).WithWarnings(BypassNotice(name))
		}
		if cluster.DeletionTimestamp != nil && !IsExecutor(&pod) {
			return admission.Denied(fmt.Sprintf("ShuffleCluster %q is being deleted and takes no new jobs; %s", name, choices(clusters.Items)))
		}
	}
	delete(wired.Annotations, v1alpha1.BypassedAnnotation)
	if err := wire(wired, name, h.Install); err != nil {
		return admission.Denied(err.Error())
	}
	return patch(&pod, wired)
}

// BypassNotice tells the owner of a job that it was left unwired.
func BypassNotice(cluster string) string {
	return fmt.Sprintf("ShuffleCluster %s has spec.bypass set, so this job uses Spark's own shuffle", cluster)
}

func choices(clusters []metav1.PartialObjectMetadata) string {
	var names []string
	for _, cluster := range clusters {
		if cluster.DeletionTimestamp == nil {
			names = append(names, cluster.Name)
		}
	}
	if len(names) == 0 {
		return "there is none to choose from"
	}
	return "choose from: " + strings.Join(names, ", ")
}

// patch compares two encodings of our own. Against the request's bytes it would remove every field that is newer
// than our API types.
func patch(from, to *corev1.Pod) admission.Response {
	before, err := json.Marshal(from)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	after, err := json.Marshal(to)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}
