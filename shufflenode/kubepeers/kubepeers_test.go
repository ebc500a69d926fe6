package kubepeers_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	discoveryclient "k8s.io/client-go/kubernetes/typed/discovery/v1"
	"k8s.io/client-go/rest"

	"shuffleboard.dev/shuffleboard/controllers/testenv"
	"shuffleboard.dev/shuffleboard/shufflenode/kubepeers"
	"shuffleboard.dev/shuffleboard/wire"
)

func endpoint(node, address string, serving, terminating bool) discoveryv1.Endpoint {
	return discoveryv1.Endpoint{
		NodeName: &node, Zone: new("a"), Addresses: []string{address},
		Conditions: discoveryv1.EndpointConditions{Ready: new(serving && !terminating), Serving: &serving, Terminating: &terminating},
	}
}

func TestWatch(t *testing.T) {
	config := testenv.Start(t)
	api := discoveryclient.NewForConfigOrDie(config).EndpointSlices("default")
	create := func(name, service string, family discoveryv1.AddressType, endpoints ...discoveryv1.Endpoint) {
		_, err := api.Create(t.Context(), &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: service}},
			AddressType: family, Endpoints: endpoints, Ports: []discoveryv1.EndpointPort{{Port: new(int32(7337))}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	create("other", "other", discoveryv1.AddressTypeIPv4, endpoint("stranger", "192.0.2.9", true, false))
	create("first", "peers", discoveryv1.AddressTypeIPv4,
		endpoint("n2", "192.0.2.2", true, true),
		endpoint("n1", "192.0.2.1", true, false),
		endpoint("starting", "192.0.2.3", false, false),
		endpoint("stopped", "192.0.2.4", false, true))

	updates := make(chan []wire.Member, 8)
	require.NoError(t, kubepeers.Watch(t.Context(), config, "default", "peers", "http", func(members []wire.Member) { updates <- members }))
	require.Len(t, updates, 1, "the first list comes before Watch returns")
	expect := func(members ...wire.Member) {
		t.Helper()
		select {
		case got := <-updates:
			require.Equal(t, members, got)
		case <-time.After(30 * time.Second):
			t.Fatal("no update")
		}
	}
	n1 := wire.Member{Name: "n1", URL: "http://192.0.2.1:7337", Zone: "a", State: wire.Serving}
	expect(n1, wire.Member{Name: "n2", URL: "http://192.0.2.2:7337", Zone: "a", State: wire.Leaving})

	create("second", "peers", discoveryv1.AddressTypeIPv6, endpoint("n2", "2001:db8::2", true, false))
	replacement := wire.Member{Name: "n2", URL: "http://[2001:db8::2]:7337", Zone: "a", State: wire.Serving}
	expect(n1, replacement)

	require.NoError(t, api.Delete(t.Context(), "first", metav1.DeleteOptions{}))
	expect(replacement)

	create("third", "peers", discoveryv1.AddressTypeIPv4, endpoint("n1", "192.0.2.1", false, false), endpoint("stopped", "192.0.2.4", false, true))
	require.NoError(t, api.Delete(t.Context(), "second", metav1.DeleteOptions{}))
	expect(n1) // When none is ready, readiness says nothing.

	t.Run("a refused list is an error, not an empty cluster", func(t *testing.T) {
		stranger := rest.CopyConfig(config)
		stranger.Impersonate.UserName = "stranger"
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := kubepeers.Watch(ctx, stranger, "default", "peers", "http", func([]wire.Member) { t.Error("update was called") })
		require.ErrorContains(t, err, "EndpointSlices of Service default/peers")
	})
}
