package credentials

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/identity"
)

const (
	notice = 5 * time.Minute
	host   = "shuffleboard-c.ops.svc"
)

// secrets stands in for the API server, which would be too slow for years of steps.
type secrets struct {
	client.Client
	byName map[string]*corev1.Secret
	writes int
	// refused names a Secret that cannot be patched.
	refused string
}

func (s *secrets) store(object client.Object) {
	s.writes++
	object.SetResourceVersion(fmt.Sprint(s.writes))
	s.byName[object.GetName()] = object.(*corev1.Secret).DeepCopy()
}

func (s *secrets) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if s.byName[key.Name] == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	s.byName[key.Name].DeepCopyInto(object.(*corev1.Secret))
	return nil
}

func (s *secrets) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	s.store(object)
	return nil
}

func (s *secrets) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	if object.GetName() == s.refused {
		return errors.New("refused")
	}
	s.store(object)
	return nil
}

// world is one cluster under a clock that the test moves.
type world struct {
	Keeper
	Outcome
	t       require.TestingT
	cluster *v1alpha1.ShuffleCluster
	use     Use
	now     time.Time
	secrets *secrets
}

func newWorld(t require.TestingT) *world {
	w := &world{t: t, now: time.Now(), cluster: &v1alpha1.ShuffleCluster{ObjectMeta: metav1.ObjectMeta{Name: "c", UID: "1"}}}
	w.secrets = &secrets{byName: map[string]*corev1.Secret{}}
	w.Keeper = Keeper{Install: workloads.Install{Namespace: "ops"}, Client: w.secrets, Notice: notice}
	return w
}

func (w *world) try(after time.Duration) (err error) {
	w.now = w.now.Add(after)
	w.Outcome, err = w.Step(context.Background(), w.cluster, nil, w.use, w.now)
	return err
}

// step returns what the daemons would mount.
func (w *world) step(after time.Duration) identity.Files {
	require.NoError(w.t, w.try(after))
	return w.stored().mounted.Data
}

func (w *world) stored() *stored {
	s, err := w.read(context.Background(), "c")
	require.NoError(w.t, err)
	return s
}

func (w *world) rotate() {
	w.cluster.Annotations = map[string]string{v1alpha1.RotateAnnotation: w.cluster.Annotations[v1alpha1.RotateAnnotation] + "x"}
}

// put replaces a Secret, and with no data deletes it.
func (w *world) put(name string, data identity.Files) {
	if delete(w.secrets.byName, name); data != nil {
		w.secrets.store(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data})
	}
}

func (w *world) issue(name string, validFor time.Duration) identity.Files {
	authority, err := identity.NewAuthority(w.now, 100*365*day)
	require.NoError(w.t, err)
	pair, err := authority.Issue([]string{name}, w.now, validFor)
	require.NoError(w.t, err)
	return identity.Files{"tls.crt": pair.Cert, "tls.key": pair.Key, "ca.crt": authority.Cert}
}

// trusts fails unless a caller with one state of the Secret accepts a daemon with another.
func (w *world) trusts(caller, daemon identity.Files) error {
	leaf, err := identity.KeyPair{Cert: daemon["tls.crt"], Key: daemon["tls.key"]}.Leaf()
	require.NoError(w.t, err)
	check := x509.VerifyOptions{DNSName: host, CurrentTime: w.now, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	check.Roots.AppendCertsFromPEM(caller["ca.crt"])
	check.Intermediates.AppendCertsFromPEM(daemon["tls.crt"])
	_, err = leaf.Verify(check)
	return err
}

func admits(daemon, issuer identity.Files) error {
	theirs, err := identity.ParseKeys(issuer["token.key"])
	ours, other := identity.ParseKeys(daemon["token.key"])
	if err := errors.Join(err, other); err != nil {
		return err
	}
	_, err = ours.CheckPass(theirs.Pass("etl", time.Hour))
	return err
}
