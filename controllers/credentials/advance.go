package credentials

import (
	"context"
	"fmt"
	"strings"
	"time"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
)

const maxRotation = 256

// Use is what running jobs rely on. Each text names the jobs that a change has to wait for, and is empty if none.
type Use struct {
	// Protocol holds back turning TLS on or off.
	Protocol string
	// Objects holds back moving or removing the object store.
	Objects string
	// OldestPod is when the oldest wired pod that has not finished was made, and zero if there is none.
	OldestPod time.Time
}

// Outcome is the state of a cluster's credentials after a step.
type Outcome struct {
	*Ledger
	// Written is the version of the daemons' Secret, if this step changed it.
	Written string
	// Certificate describes the one in use.
	Certificate string
	// CertificateErr and StoreErr say what is wrong with the user's Secrets.
	CertificateErr, StoreErr error
	// Waiting describes the changes of the spec that are not in effect yet.
	Waiting []string
}

// advance takes the ledger as far toward the spec as running jobs allow.
func (k Keeper) advance(ctx context.Context, l *Ledger, cluster *v1alpha1.ShuffleCluster, use Use, now time.Time) (Outcome, error) {
	outcome, at := Outcome{Ledger: l}, moment{now: now, notice: k.Notice, oldestPod: use.OldestPod}
	asked := fmt.Sprintf("%.*s", maxRotation, strings.TrimSpace(cluster.Annotations[v1alpha1.RotateAnnotation]))
	rotate := asked != "" && asked != l.Rotation
	if rotate {
		l.Rotation = asked
	}

	wantsTLS, before := !cluster.Spec.TLS.Disabled, l.Own
	if l.TLS || wantsTLS {
		if err := k.keepCertificate(ctx, &outcome, cluster, rotate, at); err != nil {
			return outcome, err
		}
	}
	l.turnKeys(rotate || before != nil && l.Own != nil && l.Own != before, at)
	switch {
	case l.TLS == wantsTLS:
	case wantsTLS && l.Serving == nil:
		outcome.Waiting = append(outcome.Waiting, "TLS stays off until there is a certificate")
	case use.Protocol != "" && l.Usable():
		outcome.Waiting = append(outcome.Waiting, "the change of spec.tls.disabled waits for "+use.Protocol+"; spec.bypass keeps new jobs off the cluster")
	default:
		l.TLS = wantsTLS
	}
	if !l.TLS && !wantsTLS {
		l.Own, l.Serving, l.Trusted, outcome.CertificateErr = nil, nil, nil, nil
	}

	from, to := workloads.Location(cluster, l.ObjectStore), workloads.Location(cluster, cluster.Spec.ObjectStore)
	switch {
	case from == to:
		l.ObjectStore = cluster.Spec.ObjectStore.DeepCopy()
	case from != "" && use.Objects != "":
		outcome.Waiting = append(outcome.Waiting, fmt.Sprintf("the change of spec.objectStore waits for %s, with objects under %s", use.Objects, from))
	default:
		l.ObjectStore, l.Copied = cluster.Spec.ObjectStore.DeepCopy(), nil
	}
	outcome.StoreErr = k.copyStoreFiles(ctx, l)
	return outcome, nil
}

// keepCertificate follows the user's Secret. The operator's CA serves without one, and until that one is good.
func (k Keeper) keepCertificate(ctx context.Context, o *Outcome, cluster *v1alpha1.ShuffleCluster, rotate bool, at moment) (err error) {
	host, name := k.Host(cluster.Name), cluster.Spec.TLS.SecretName
	var wanted *certificate
	if name != "" {
		o.CertificateErr = k.fromSecret(ctx, "tls.secretName", name, func(s source) (err error) {
			wanted, err = s.certificate(host, at.now)
			return err
		})
	}
	switch {
	case wanted != nil:
	case o.Serving != nil && o.Serving.Source == v1alpha1.TLSFromSecret && (name != "" || cluster.Spec.TLS.Disabled):
		wanted = o.Serving
	case o.Serving == nil && name != "":
		return nil
	default:
		if wanted, err = o.ownCertificate(host, rotate, at.now); err != nil {
			return err
		}
	}
	if !o.TLS {
		o.Serving, o.Trusted = nil, nil // Nobody relies on them yet.
	}
	o.serve(wanted, at)
	if o.Serving == wanted && wanted.Source == v1alpha1.TLSFromSecret {
		o.Own = nil
	}

	o.Certificate = "the certificate in use has expired"
	if end, err := o.Serving.expiry(o.Serving.Authorities, at.now); err == nil {
		o.Certificate = "the certificate in use is valid until " + stamp(end)
	}
	if o.Serving != wanted {
		o.Certificate += fmt.Sprintf("; one from a new CA takes over when that CA has been published for %s and older labelled pods have ended, or after %s", k.Notice, overlap)
	}
	return nil
}
