package soak_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"shuffleboard.dev/shuffleboard/shufflenode/nodetest"
	"shuffleboard.dev/shuffleboard/wire"
)

const patience = time.Minute

// surveyUntilNil surveys a healed cluster until nothing is wrong with it.
func (r *run) surveyUntilNil(check func() error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		r.survey(r.t.Context(), patience)
		err := check()
		if err == nil {
			return
		}
		require.True(r.t, time.Now().Before(deadline), "seed %d: %v", *seed, err)
	}
}

// settle requires that every acknowledged segment gets two whole copies, and that removed ones go.
func (r *run) settle(victim *nodetest.Node) {
	r.surveyor.Advice = wire.Advice{}
	if r.objects != nil {
		r.surveyUntilNil(r.checkBucketWorks)
	}
	var short []nodetest.Output
	for attempt, written := range r.model.live {
		for _, holder := range written.holders {
			require.True(r.t, holder == victim.Name || r.Node(holder).Serves(written.Output),
				"seed %d: %s was acknowledged on %s, which does not have it", *seed, written.SegmentID, holder)
		}
		copies := r.wholeCopies(written.Output)
		if copies == 0 && slices.Equal(written.holders, []string{victim.Name}) {
			r.model.counts.LostWithTheirOnlyCopy++
			delete(r.model.live, attempt)
			continue
		}
		require.Positive(r.t, copies, "seed %d: lost %s; the victim was %s", *seed, written.SegmentID, victim.Name)
		r.model.live[attempt] = acknowledged{Output: written.Output}
		if copies < 2 {
			short = append(short, written.Output)
		}
	}
	for _, output := range short {
		r.surveyUntilNil(func() error { return r.checkCopies(output) })
	}
	r.surveyUntilNil(r.repeatRemovals)
}

// wholeCopies reads an output from every node. One that is served from the bucket has all the copies that it needs.
func (r *run) wholeCopies(output nodetest.Output) (copies int) {
	inBucket := false
	all := wire.ReadRange{End: output.Partitions}
	for _, node := range r.Nodes {
		answers, err := node.Get(r.t.Context(), output.ShuffleID, all, output.Attempt)
		if err != nil || !r.judge(r.t.Context(), node, output, all, answers[0]) {
			continue
		}
		// A daemon can still read a deleted file through a descriptor that it kept, but that is no copy to rely on.
		if node.HasWholeFile(output) {
			copies++
			continue
		}
		require.NoError(r.t, r.Client.Doubt(r.t.Context(), node.URL, output.SegmentID))
		inBucket = inBucket || r.objects.holds(output)
	}
	if inBucket && copies == 0 {
		r.model.counts.OnlyInBucket++
	}
	if inBucket {
		return max(copies, 2)
	}
	return copies
}

func (r *run) checkCopies(output nodetest.Output) error {
	copies := r.wholeCopies(output)
	found, err := r.Client.Locate(r.t.Context(), r.Nodes[0].URL, output.ShuffleID, []int64{output.Attempt})
	if err != nil || copies < 2 || len(found.Found) != 1 {
		return fmt.Errorf("%s has %d whole copies, and a search gives %+v: %w", output.SegmentID, copies, found, err)
	}
	return nil
}

// repeatRemovals does what a driver does with the answers to its renewals, and fails if there was anything to do.
func (r *run) repeatRemovals() (missed error) {
	app := nodetest.App(r.model.app)
	for _, node := range r.Nodes {
		held, err := r.Client.Renew(r.t.Context(), node.URL, app, wire.AppInfo{})
		if err != nil {
			return err
		}
		for _, shuffle := range held.Shuffles {
			id := wire.ShuffleID{AppID: app, Shuffle: shuffle.ID}
			if through := r.model.removedThrough[id]; shuffle.OldestAttempt <= through {
				missed = fmt.Errorf("%s keeps attempt %d of a removed shuffle", node.Name, shuffle.OldestAttempt)
				_ = r.Client.RemoveShuffle(r.t.Context(), node.URL, id, through)
			}
		}
	}
	return missed
}

// endApp ends the app while one node is down, and requires that every node returns to idle and the bucket empties.
func (r *run) endApp() {
	absent := r.pick(r.random)
	absent.Kill()
	for _, node := range r.Nodes {
		if node != absent {
			r.surveyUntilNil(func() error { return r.Client.EndApp(r.t.Context(), node.URL, nodetest.App(r.model.app)) })
		}
	}
	absent.Start()
	r.surveyUntilNil(func() error {
		for _, node := range r.Nodes {
			summary := node.Summary()
			if files := node.Files(); len(files)+summary.Segments+summary.Uploads+len(summary.Apps) > 0 || summary.UsedBytes != 0 {
				return fmt.Errorf("%s is not idle: %+v, files %v", node.Name, summary, files)
			}
		}
		return r.objects.checkEmpty()
	})
	r.model.nextApp()
}
