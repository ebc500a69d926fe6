package kubelogin_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"shuffleboard.dev/shuffleboard/controllers/testenv"
	"shuffleboard.dev/shuffleboard/shufflenode"
	"shuffleboard.dev/shuffleboard/shufflenode/kubelogin"
	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

const audience = "shuffleboard.dev/test"

// route counts the reviews on their way to the API server, and can lose every request.
type route struct {
	next    http.RoundTripper
	reviews atomic.Int64
	down    atomic.Bool
	noKeys  atomic.Bool
}

func (r *route) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.down.Load() {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	if r.noKeys.Load() && strings.HasSuffix(request.URL.Path, "/jwks") {
		return nil, os.ErrNotExist
	}
	if strings.HasSuffix(request.URL.Path, "/tokenreviews") {
		r.reviews.Add(1)
	}
	return r.next.RoundTrip(request)
}

type fixture struct {
	*testing.T
	admin  *kubernetes.Clientset
	daemon *rest.Config
}

// newFixture gives the daemon a ServiceAccount that may only create reviews.
func newFixture(t *testing.T) fixture {
	config := rest.CopyConfig(testenv.Start(t))
	config.QPS = -1
	f := fixture{T: t, admin: kubernetes.NewForConfigOrDie(config), daemon: rest.AnonymousClientConfig(config)}
	name := metav1.ObjectMeta{Name: "reviewer"}
	_, err := f.admin.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"authentication.k8s.io"}, Resources: []string{"tokenreviews"}, Verbs: []string{"create"}},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = f.admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "kube-system", Name: "daemon"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	f.daemon.BearerToken = f.token("kube-system", "daemon")
	return f
}

func (f fixture) token(namespace, account string, audiences ...string) string {
	accounts := f.admin.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(f.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account}}, metav1.CreateOptions{})
	require.NoError(f, err)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	request, err = accounts.CreateToken(f.Context(), account, request, metav1.CreateOptions{})
	require.NoError(f, err)
	return request.Status.Token
}

func (f fixture) start(t *testing.T) (*nodetest.Cluster, *route) {
	route, config := &route{}, rest.CopyConfig(f.daemon)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { route.next = next; return route })
	reviewer, err := kubelogin.New(config, audience)
	require.NoError(t, err)
	return nodetest.Start(t, 2, func(c *shufflenode.Config) { c.Reviewer = reviewer.Review }), route
}

// forge keeps a real token's header and signature.
func forge(genuine, subject string, expires int64) string {
	parts := strings.Split(genuine, ".")
	parts[1] = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"aud":[%q],"sub":%q,"exp":%d}`, audience, subject, expires))
	return strings.Join(parts, ".")
}

func TestLoginWithServiceAccounts(t *testing.T) {
	f := newFixture(t)
	good, later := f.token("default", "good", audience), time.Now().Add(time.Hour).Unix()
	login := func(cluster *nodetest.Cluster, token string) (wire.Login, error) {
		return cluster.Client.Login(t.Context(), cluster.Nodes[0].URL, token)
	}
	warm, _ := f.start(t)
	require.Eventually(t, func() bool { _, err := login(warm, good); return err == nil }, time.Minute, 100*time.Millisecond, "RBAC applies")

	t.Run("callers share one review", func(t *testing.T) {
		cluster, route := f.start(t)
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				for range 3 {
					answer, err := login(cluster, good)
					assert.NoError(t, err)
					assert.Equal(t, "default", answer.Namespace)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(t, 1, route.reviews.Load())
	})

	t.Run("other tokens are refused", func(t *testing.T) {
		cluster, _ := f.start(t)
		revoked := f.token("default", "revoked", audience)
		require.NoError(t, f.admin.CoreV1().ServiceAccounts("default").Delete(t.Context(), "revoked", metav1.DeleteOptions{}))
		require.Eventually(t, func() bool {
			spec := authenticationv1.TokenReviewSpec{Token: revoked, Audiences: []string{audience}}
			review, err := f.admin.AuthenticationV1().TokenReviews().Create(t.Context(), &authenticationv1.TokenReview{Spec: spec}, metav1.CreateOptions{})
			return err == nil && !review.Status.Authenticated
		}, time.Minute, 100*time.Millisecond, "the API server notices the deletion")
		for token, cause := range map[string]string{
			f.token("default", "other", "shuffleboard.dev/other"): "not for the audience",
			f.token("default", "api"):                             "not for the audience",
			forge(good, "system:serviceaccount:default:good", 1):  "expired at 1970",
			forge(good, "system:serviceaccount:etl:good", later):  "did not issue it",
			forge(good, "system:node:n1", later):                  "not a projected",
			"opaque-secret":                                       "not a projected",
			revoked:                                               "is gone",
		} {
			_, err := login(cluster, token)
			require.Equal(t, wire.Unauthenticated, wire.CodeOf(err), cause)
			assert.ErrorContains(t, err, cause)
			assert.NotContains(t, err.Error(), token)
		}
	})

	t.Run("forged tokens neither reach the API server nor hold up a real one", func(t *testing.T) {
		cluster, route := f.start(t)
		began := time.Now()
		for i := range int64(300) {
			_, err := login(cluster, forge(good, "system:serviceaccount:default:good", later+i))
			require.Contains(t, []wire.Code{wire.Unauthenticated, wire.Busy}, wire.CodeOf(err))
			if i%100 == 99 {
				_, err := login(cluster, f.token("default", fmt.Sprint("real", i), audience))
				require.NoError(t, err)
			}
		}
		assert.LessOrEqual(t, float64(route.reviews.Load()), 3+20+2*time.Since(began).Seconds())
	})

	t.Run("a large job logs in where the API server publishes no keys", func(t *testing.T) {
		cluster, route := f.start(t)
		route.noKeys.Store(true)
		for i := range 60 {
			_, err := login(cluster, f.token("default", fmt.Sprint("executor", i), audience))
			require.NoError(t, err, "executor %d", i)
		}
	})

	t.Run("a job runs through an outage", func(t *testing.T) {
		cluster, route := f.start(t)
		tenant := cluster.Tenant("unused")
		require.NoError(t, os.WriteFile(tenant.TokenFile, []byte(good), 0o600))
		job, err := wire.Connect(t.Context(), tenant)
		require.NoError(t, err)
		defer job.Close()

		route.down.Store(true)
		newcomer := f.token("kube-public", "newcomer", audience)
		_, err = login(cluster, newcomer)
		assert.Equal(t, wire.Unavailable, wire.CodeOf(err))
		_, err = job.Renew(t.Context(), cluster.Nodes[1].URL, nodetest.App(1), wire.AppInfo{})
		assert.NoError(t, err)

		route.down.Store(false)
		answer, err := login(cluster, newcomer)
		require.NoError(t, err)
		assert.Equal(t, "kube-public", answer.Namespace)
	})
}

func FuzzNoTokenPassesWithoutTheAPIServer(f *testing.F) {
	header := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256","kid":"k"}`))
	f.Add(forge(header+"..c2ln", "system:serviceaccount:etl:spark", 1<<40))
	f.Add("e30.e30.")
	config := &rest.Config{Host: "http://127.0.0.1", Transport: noAPIServer{}}
	reviewer, err := kubelogin.New(config, audience)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, token string) {
		_, err := reviewer.Review(context.Background(), token)
		require.Contains(t, []wire.Code{wire.Unauthenticated, wire.Busy, wire.Unavailable}, wire.CodeOf(err))
	})
}

type noAPIServer struct{}

func (noAPIServer) RoundTrip(*http.Request) (*http.Response, error) { return nil, os.ErrClosed }
