package credentials

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/controllers/workloads"
	"shuffleboard.dev/shuffleboard/identity"
)

func TestDaemonsThatLagByLessThanTheNoticeStillAgree(t *testing.T) {
	const steps = 30
	pauses := []time.Duration{time.Minute, time.Minute, notice, day}
	for seed := range 8 {
		w := newWorld(t)
		recent := map[time.Time]identity.Files{}
		current := w.step(0)
		for _, draw := range rapid.SliceOfN(rapid.IntRange(0, 8*len(pauses)-1), steps, steps).Example(seed) {
			switch draw / len(pauses) {
			case 0, 1, 2:
				w.rotate()
			case 3:
				w.put(workloads.AuthorityName("c"), nil)
			case 4:
				w.put(workloads.CredentialsName("c"), nil)
			case 5:
				w.cluster.Spec.TLS.SecretName = "mine"
				w.put("mine", w.issue(host, 50*365*day))
			case 6:
				w.cluster.Spec.TLS.SecretName = ""
			}
			pause := pauses[draw%len(pauses)]
			recent[w.now.Add(pause)] = current
			current = w.step(pause)
			maps.DeleteFunc(recent, func(replaced time.Time, _ identity.Files) bool { return w.now.Sub(replaced) >= notice })
			for _, earlier := range recent {
				require.NoError(t, errors.Join(w.trusts(earlier, current), w.trusts(current, earlier), admits(earlier, current), admits(current, earlier)), "seed %d", seed)
			}
			require.NotContains(t, current, authorityKeyFile)
		}
	}
}

func TestTenYearsOfRenewals(t *testing.T) {
	w := newWorld(t)
	states := []identity.Files{w.step(0)}
	const perYear = 13
	for i := range 10 * perYear {
		states = append(states, w.step(28*day))
		require.NoError(t, w.trusts(states[max(0, i-perYear+2)], states[i+1]), "a pod from nearly a year before step %d", i)
		require.LessOrEqual(t, bytes.Count(states[i+1]["ca.crt"], []byte("BEGIN")), 2)
	}
	require.Error(t, w.trusts(states[0], states[10*perYear]))
	require.Error(t, admits(states[10*perYear], states[0]))

	afterOutage := w.step(10 * 365 * day)
	require.NoError(t, w.trusts(afterOutage, afterOutage))
}

func TestARotationRetiresTheOldCAAndKey(t *testing.T) {
	w := newWorld(t)
	first := w.step(0)
	require.Equal(t, first, w.step(time.Hour))
	require.Empty(t, w.Written)
	for range maxLinks {
		w.rotate()
		before := w.stored().mounted.Data
		require.NotEqual(t, before["tls.key"], w.step(0)["tls.key"], "at once")
	}
	w.step(notice)
	require.NoError(t, admits(w.step(identity.PassLifetime), first), "every pass lasts its time")

	last := w.step(overlap)
	require.NoError(t, w.trusts(first, last), "a pod from before")
	require.Error(t, w.trusts(last, first))
	require.Error(t, admits(last, first))
	key := w.stored().authority.Data[authorityKeyFile]
	require.Contains(t, string(key), "PRIVATE KEY")
	encoded := bytes.Trim(encode(key), `"`)
	require.NotContains(t, string(last[ledgerFile]), string(encoded))

	w.cluster.Annotations = nil
	require.Equal(t, last, w.step(time.Hour), "removing the annotation rotates nothing")
	w.cluster.UID = "2"
	require.Error(t, admits(w.step(0), last), "a new cluster of the same name inherits nothing")
}

func TestANewCAWaitsForOlderPods(t *testing.T) {
	for name, c := range map[string]struct{ validFor, switchesAfter time.Duration }{
		"for a day":                        {90 * day, overlap},
		"but not past the old certificate": {time.Hour, time.Hour - notice/2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.cluster.Spec.TLS.SecretName, w.use.OldestPod = "mine", w.now
			w.put("mine", w.issue(host, c.validFor))
			old, next := w.step(0), w.issue(host, 90*day)
			w.put("mine", next)
			require.NoError(t, w.trusts(w.step(0), next), "the CA is published at once")
			require.Equal(t, old["tls.crt"], w.step(c.switchesAfter - notice)["tls.crt"])
			require.Contains(t, w.Certificate, "one from a new CA takes over")
			require.Equal(t, next["tls.crt"], w.step(notice)["tls.crt"])
		})
	}
}

func TestNoticeStartsWhenTheDaemonsSecretIsWritten(t *testing.T) {
	w := newWorld(t)
	first := w.step(0)
	w.rotate()
	w.secrets.refused = workloads.CredentialsName("c")
	require.Error(t, w.try(0))
	w.secrets.refused = ""
	require.NoError(t, admits(first, w.step(time.Hour)))
	require.Error(t, admits(first, w.step(notice)))
}

func TestFaultsOfAUsersCertificateAreNamed(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.TLS.SecretName = "mine"
	good, other := w.issue(host, day), w.issue(host, day)
	with := func(key string, text []byte) identity.Files {
		files := maps.Clone(good)
		if files[key] = text; text == nil {
			delete(files, key)
		}
		return files
	}
	w.put("mine", with("ca.crt", fmt.Appendf(nil, "\ufeff  $(HOME)\r\n%s%s", bytes.ReplaceAll(good["ca.crt"], []byte("\n"), []byte(" \r\n ")), good["tls.key"])))
	served := w.step(0)
	require.Equal(t, good["ca.crt"], served["ca.crt"], "pods get the certificates and nothing beside them")

	for cause, files := range map[string]identity.Files{
		"it does not exist":         nil,
		"must have the DNS name":    w.issue("other", day),
		"tls.crt expired at":        w.issue(host, -time.Minute),
		"has no key ca.crt, only":   with("ca.crt", nil),
		"ca.crt is empty":           with("ca.crt", []byte("\n")),
		"ca.crt has 9 certificates": with("ca.crt", bytes.Repeat(good["ca.crt"], 9)),
		"leads to ca.crt":           with("ca.crt", other["ca.crt"]),
		"key of the first":          with("tls.key", other["tls.key"]),
		"tls.crt is not PEM text":   with("tls.crt", good["tls.key"]),
	} {
		w.put("mine", files)
		require.Equal(t, served, w.step(0), cause)
		require.ErrorContains(t, w.CertificateErr, cause)
	}
}

func TestTheObjectStoreFollowsTheSpecAsFarAsJobsAllow(t *testing.T) {
	w := newWorld(t)
	keys := func(id string) identity.Files {
		return identity.Files{"aws_access_key_id": []byte(id + "\r\n"), secretKeyFile: []byte(" secret\n")}
	}
	w.use.Objects = "an app"
	w.cluster.Spec.ObjectStore = &v1alpha1.ObjectStore{Endpoint: "s3", Bucket: "old", Credentials: v1alpha1.ObjectStoreCredentials{SecretName: "a"}}
	require.Contains(t, w.step(0), "tls.crt", "the daemons can start")
	require.ErrorContains(t, w.StoreErr, "ops/a of spec.objectStore.credentials.secretName: it does not exist")
	w.put("a", keys("first"))
	require.Subset(t, w.step(0), identity.Files{accessKeyFile: []byte("first"), secretKeyFile: []byte("secret")})
	w.put("a", keys("hush\nhush"))
	require.EqualValues(t, "first", w.step(0)[accessKeyFile])
	require.ErrorContains(t, w.StoreErr, "AWS_ACCESS_KEY_ID has a line break")
	require.NotContains(t, w.StoreErr.Error(), "hush")

	store := w.cluster.Spec.ObjectStore
	store.Endpoint, store.Bucket, store.Upload = " HTTPS://S3:443/\n", "old/", v1alpha1.UploadAlways
	w.step(0)
	require.Equal(t, store, w.ObjectStore, "the same place, spelt in another way")

	store.Bucket, store.Credentials.SecretName = "new", "b"
	require.EqualValues(t, "first", w.step(0)[accessKeyFile])
	require.Equal(t, []string{"the change of spec.objectStore waits for an app, with objects under https://s3/old/c-1"}, w.Waiting)
	w.use.Objects = ""
	require.NotContains(t, w.step(0), accessKeyFile, "the old keys do not go to the new place")
	require.Equal(t, store, w.ObjectStore)
}
