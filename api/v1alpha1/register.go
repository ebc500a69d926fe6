// Package v1alpha1 holds the ShuffleCluster resource, and the labels and annotations that go with it.
//
// +kubebuilder:object:generate=true
// +groupName=shuffleboard.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "shuffleboard.dev", Version: "v1alpha1"}

// AddToScheme registers the types of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ShuffleCluster{}, &ShuffleClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
