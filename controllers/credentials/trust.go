package credentials

import (
	"bytes"
	"crypto/x509"
	"slices"
	"time"

	"shuffleboard.dev/shuffleboard/api/v1alpha1"
	"shuffleboard.dev/shuffleboard/identity"
)

const (
	// maxAuthorities bounds a Secret's ca.crt, and the retired CAs. Every labelled pod has them all in a variable.
	maxAuthorities = 8
	// maxRetiredKeys leaves room in token.key for the key that signs and the next one.
	maxRetiredKeys = 6
)

// certificate is a chain with its key, and the CAs that came with it.
type certificate struct {
	identity.KeyPair
	Authorities []string           `json:"authorities"`
	Source      v1alpha1.TLSSource `json:"source"`
}

// expiry is when the first certificate on the way to a CA ends, and an error if there is no such way now.
func (c *certificate) expiry(authorities []string, now time.Time) (end time.Time, err error) {
	leaf, err := c.Leaf()
	if err != nil {
		return end, err
	}
	check := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	check.Intermediates.AppendCertsFromPEM(c.Cert)
	for _, authority := range authorities {
		check.Roots.AppendCertsFromPEM([]byte(authority))
	}
	chains, err := leaf.Verify(check)
	for _, chain := range chains {
		first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		if first.NotAfter.After(end) {
			end = first.NotAfter
		}
	}
	return end, err
}

// moment is when a step is taken.
type moment struct {
	now time.Time
	// notice is how long news takes to reach every daemon, and through them every running client.
	notice time.Duration
	// oldestPod is when the oldest wired pod that has not finished was made, and zero if there is none.
	oldestPod time.Time
}

// serve publishes the CAs of wanted, and puts it in use if everyone would accept it, or the one in use is about to end.
func (l *Ledger) serve(wanted *certificate, at moment) {
	for _, text := range wanted.Authorities {
		if !slices.ContainsFunc(l.Trusted, func(e entry) bool { return e.Text == text }) {
			added := entry{Text: text}
			if l.Serving != nil {
				added.Announced = at.now
			}
			l.Trusted = append(l.Trusted, added)
		}
	}
	var known []string
	for i := range l.Trusted {
		// A pod keeps the CAs that it was created with, and needs them for each client that it starts.
		e := &l.Trusted[i]
		olderPod := !at.oldestPod.IsZero() && !at.oldestPod.After(e.Announced)
		if age := at.now.Sub(e.Announced); age >= overlap || age >= at.notice && !olderPod {
			e.Announced, known = time.Time{}, append(known, e.Text)
		}
	}
	if _, err := wanted.expiry(known, at.now); err == nil || l.servingEndsBy(at.now.Add(at.notice)) {
		l.Serving = wanted
	}
	for i := range l.Trusted {
		if e := &l.Trusted[i]; slices.Contains(wanted.Authorities, e.Text) || slices.Contains(l.Serving.Authorities, e.Text) {
			e.Retired = time.Time{}
		} else if e.Retired.IsZero() {
			e.Retired = at.now
		}
	}
	l.Trusted = forget(l.Trusted, maxAuthorities, at.now)
}

func (l *Ledger) servingEndsBy(then time.Time) bool {
	if l.Serving == nil {
		return true
	}
	_, err := l.Serving.expiry(l.Serving.Authorities, then)
	return err != nil
}

// turnKeys adds a token key if asked to. A new key only verifies until every daemon has it, and then signs.
func (l *Ledger) turnKeys(rotate bool, at moment) {
	next := slices.IndexFunc(l.TokenKeys, func(e entry) bool { return !e.known() })
	switch {
	case len(l.TokenKeys) == 0:
		l.TokenKeys = []entry{{Text: string(identity.NewTokenKey())}}
	case next < 0 && rotate:
		l.TokenKeys = append(l.TokenKeys, entry{Text: string(identity.NewTokenKey()), Announced: at.now})
	case next >= 0 && at.now.Sub(l.TokenKeys[next].Announced) >= at.notice:
		l.TokenKeys[0].Retired = at.now
		signer := entry{Text: l.TokenKeys[next].Text}
		l.TokenKeys = append([]entry{signer}, slices.Delete(l.TokenKeys, next, next+1)...)
		l.turnKeys(rotate, at)
	}
	l.TokenKeys = forget(l.TokenKeys, maxRetiredKeys, at.now)
}

// forget drops the entries whose overlap is over, and the longest retired while there are too many.
func forget(entries []entry, maxRetired int, now time.Time) []entry {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.lapsed(now) })
	retired := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.Retired.IsZero() })
	slices.SortStableFunc(retired, func(a, b entry) int { return a.Retired.Compare(b.Retired) })
	surplus := retired[:max(0, len(retired)-maxRetired)]
	return slices.DeleteFunc(entries, func(e entry) bool { return slices.Contains(surplus, e) })
}

// postpone starts the notice again for each entry that has not reached the daemons' Secret.
func (l *Ledger) postpone(mounted identity.Files, now time.Time) {
	for file, entries := range map[string][]entry{identity.AuthoritiesFile: l.Trusted, identity.TokenKeyFile: l.TokenKeys} {
		for i, e := range entries {
			if !e.known() && !bytes.Contains(mounted[file], []byte(e.Text)) {
				entries[i].Announced = now
			}
		}
	}
}
