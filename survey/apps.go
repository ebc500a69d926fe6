package survey

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"shuffleboard.dev/shuffleboard/wire"
)

// How long an app may go without a renewal, by what is known of its driver's pod.
const (
	silenceOfGonePod    = 30 * time.Second
	silenceOfUnknownPod = time.Hour
	silenceOfRunningPod = 24 * time.Hour
)

// callsPerNamespace bounds the apps that one survey looks up or ends, so that no tenant can stall it for the others.
const callsPerNamespace = 16

// appView is one app as all nodes together know it.
type appView struct {
	id   wire.AppID
	info wire.AppInfo
	// learnedAt and renewedAt are when a node last heard of the app in any way, and from its driver.
	learnedAt, renewedAt time.Time
	knownTo              []*answer
	shares               map[int32][]share
}

// share is one node's part of a shuffle.
type share struct {
	node     *answer
	segments wire.Inventory
	uploaded wire.Inventory
	// absent marks what a node held when it last answered.
	absent bool
}

func gatherApps(answers []*answer) []*appView {
	views := map[wire.AppID]*appView{}
	for _, node := range answers {
		for _, app := range node.summary.Apps {
			view := views[app.AppID]
			if view == nil {
				view = &appView{id: app.AppID, shares: map[int32][]share{}}
				views[app.AppID] = view
			}
			view.info = cmp.Or(view.info, app.AppInfo)
			heardAt := node.at.Add(-app.Silence)
			if view.learnedAt = later(view.learnedAt, heardAt); app.Renewed {
				view.renewedAt = later(view.renewedAt, heardAt)
			}
			view.knownTo = append(view.knownTo, node)
			for _, shuffle := range app.Shuffles {
				view.shares[shuffle.ID] = append(view.shares[shuffle.ID], share{node: node, segments: shuffle.Segments, uploaded: shuffle.Uploaded})
			}
		}
	}
	return slices.SortedFunc(maps.Values(views), func(a, b *appView) int {
		return cmp.Or(cmp.Compare(a.id.Namespace, b.id.Namespace), cmp.Compare(a.id.App, b.id.App))
	})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// addAbsent adds what the nodes held, for the shuffles that others still hold.
func addAbsent(apps []*appView, absent []*answer) {
	views := map[wire.AppID]*appView{}
	for _, view := range apps {
		views[view.id] = view
	}
	for _, node := range absent {
		for _, app := range node.summary.Apps {
			for _, shuffle := range app.Shuffles {
				if view := views[app.AppID]; view != nil && view.shares[shuffle.ID] != nil {
					view.shares[shuffle.ID] = append(view.shares[shuffle.ID], share{node, shuffle.Segments, shuffle.Uploaded, true})
				}
			}
		}
	}
}

// endFinished ends the apps that are over on every node that still has them, and returns the others.
func (s *Surveyor) endFinished(ctx context.Context, answers []*answer, apps []*appView) []*appView {
	log := logr.FromContextOrDiscard(ctx)
	ended := map[wire.AppID]bool{}
	for _, node := range answers {
		for _, id := range node.summary.Ended {
			ended[id] = true
		}
	}
	watched := s.timeWithQuorum(answers)
	heardBefore := s.heardAt
	s.heardAt = map[wire.AppID]time.Time{}
	over, calls := map[wire.AppID]bool{}, map[string]int{}
	// In a random order, every app gets its turn, however many of its namespace are silent.
	for _, at := range rand.Perm(len(apps)) {
		app := apps[at]
		s.heardAt[app.id] = later(cmp.Or(heardBefore[app.id], app.learnedAt), app.renewedAt)
		silence := s.now().Sub(s.heardAt[app.id])
		if over[app.id] = ended[app.id]; !over[app.id] && silence < silenceOfGonePod || calls[app.id.Namespace] == callsPerNamespace {
			continue
		}
		over[app.id] = over[app.id] || s.abandoned(ctx, app, silence, watched)
		if over[app.id] || s.canLookUp(app) {
			calls[app.id.Namespace]++
		}
		if !over[app.id] {
			continue
		}
		log.Info("removing the data of an app that is over", "app", app.id.String())
		callEach(ctx, app.knownTo, func(ctx context.Context, node *answer) {
			if err := s.client.EndApp(ctx, node.URL, app.id); err != nil {
				log.Error(err, "could not end an app; the next survey tries again", "app", app.id.String(), "node", node.Name)
			}
		})
	}
	return slices.DeleteFunc(apps, func(app *appView) bool { return over[app.id] })
}

func (s *Surveyor) canLookUp(app *appView) bool { return s.pods != nil && app.info.Pod != "" }

// timeWithQuorum says for how long most nodes have answered. Silence from before that proves nothing:
// the driver may have been renewing on the other side of a partition.
func (s *Surveyor) timeWithQuorum(answers []*answer) time.Duration {
	if answered := count(answers, func(a *answer) bool { return a.err == nil }); 2*answered <= len(answers) {
		s.quorumSince = time.Time{}
		return 0
	}
	if s.quorumSince.IsZero() {
		s.quorumSince = s.now()
	}
	return s.now().Sub(s.quorumSince)
}

func (s *Surveyor) abandoned(ctx context.Context, app *appView, silence, watched time.Duration) bool {
	if !s.canLookUp(app) {
		return min(silence, watched) >= silenceOfUnknownPod
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	running, err := s.pods(ctx, app.id.Namespace, app.info.Pod, app.info.PodUID)
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "could not look up a silent app's pod", "app", app.id.String())
	}
	return err == nil && !running || min(silence, watched) >= silenceOfRunningPod
}
