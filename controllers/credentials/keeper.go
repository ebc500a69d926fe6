package credentials

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/identity"
)

const (
	ledgerFile       = "ledger.json"
	authorityKeyFile = "ca.key"
)

// Keeper keeps each cluster's ledger in its two Secrets.
type Keeper struct {
	workloads.Install
	// Client must not read from a cache.
	Client client.Client
	// Notice is how long a new CA or token key is published before it signs.
	Notice time.Duration
}

// stored is a cluster's Secrets as they were read. One that does not exist has no resource version.
type stored struct{ authority, mounted corev1.Secret }

func (k Keeper) secrets(cluster string) *stored {
	var s stored
	s.authority.Namespace, s.authority.Name = k.Namespace, workloads.AuthorityName(cluster)
	s.mounted.Namespace, s.mounted.Name = k.Namespace, workloads.CredentialsName(cluster)
	return &s
}

func (k Keeper) read(ctx context.Context, cluster string) (*stored, error) {
	s := k.secrets(cluster)
	for _, secret := range []*corev1.Secret{&s.authority, &s.mounted} {
		if err := k.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read Secret %s: %w", secret.Name, err)
		}
	}
	return s, nil
}

// ledger is nil if neither Secret has a sound one. That of an earlier cluster of the same name does not count.
func (s *stored) ledger(cluster *v1alpha1.ShuffleCluster) *Ledger {
	for _, secret := range []*corev1.Secret{&s.authority, &s.mounted} {
		var l Ledger
		if json.Unmarshal(secret.Data[ledgerFile], &l) == nil && l.Cluster == cluster.UID {
			if l.Own != nil {
				l.Own.key = s.authority.Data[authorityKeyFile]
			}
			return &l
		}
	}
	return nil
}

// Load reads a cluster's ledger, which is nil before the first Step.
func (k Keeper) Load(ctx context.Context, cluster *v1alpha1.ShuffleCluster) (*Ledger, error) {
	s, err := k.read(ctx, cluster.Name)
	if err != nil {
		return nil, err
	}
	return s.ledger(cluster), nil
}

// Step renews what is due, follows the spec as far as use allows, and writes what has changed. A write fails if its
// Secret has changed since the read, so that two replicas never both issue.
func (k Keeper) Step(ctx context.Context, cluster *v1alpha1.ShuffleCluster, owners []metav1.OwnerReference, use Use, now time.Time) (Outcome, error) {
	s, err := k.read(ctx, cluster.Name)
	if err != nil {
		return Outcome{}, err
	}
	ledger := s.ledger(cluster)
	if ledger == nil {
		ledger = &Ledger{Cluster: cluster.UID, TLS: !cluster.Spec.TLS.Disabled}
	}
	now = now.UTC()
	ledger.postpone(s.mounted.Data, now)
	outcome, err := k.advance(ctx, ledger, cluster, use, now)
	if err != nil {
		return Outcome{}, err
	}

	private, mounted := identity.Files{ledgerFile: encode(ledger)}, ledger.files()
	if ledger.Own != nil && ledger.Own.key != nil {
		private[authorityKeyFile] = ledger.Own.key
	}
	mounted[ledgerFile], mounted[identity.PolicyFile] = private[ledgerFile], policy(cluster.Spec)
	err = k.write(ctx, &s.authority, cluster.Name, owners, private)
	// Without their Secret the daemons' pods wait. With half of one they would crash, and back off.
	if err == nil && ledger.Usable() {
		before := s.mounted.ResourceVersion
		if err = k.write(ctx, &s.mounted, cluster.Name, owners, mounted); s.mounted.ResourceVersion != before {
			outcome.Written = s.mounted.ResourceVersion
		}
	}
	return outcome, err
}

func (k Keeper) write(ctx context.Context, secret *corev1.Secret, cluster string, owners []metav1.OwnerReference, data identity.Files) (err error) {
	before := secret.DeepCopy()
	secret.Data, secret.OwnerReferences, secret.Labels = data, owners, labels.Merge(secret.Labels, workloads.Labels(cluster))
	switch {
	case secret.ResourceVersion == "":
		err = k.Client.Create(ctx, secret)
	case !maps.EqualFunc(before.Data, secret.Data, bytes.Equal) || !equality.Semantic.DeepEqual(before.ObjectMeta, secret.ObjectMeta):
		err = k.Client.Patch(ctx, secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return fmt.Errorf("write Secret %s: %w", before.Name, err)
	}
	return nil
}

// Remove deletes a cluster's Secrets.
func (k Keeper) Remove(ctx context.Context, cluster string) error {
	s := k.secrets(cluster)
	return errors.Join(client.IgnoreNotFound(k.Client.Delete(ctx, &s.mounted)), client.IgnoreNotFound(k.Client.Delete(ctx, &s.authority)))
}
