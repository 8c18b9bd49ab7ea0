package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Profile is how one view of one component moved. Costs are per message,
// pooled over a side's runs and replicas. They explain a verdict, and never decide it.
type Profile struct {
	Component      string  `json:"component"`
	View           string  `json:"view"`
	Type           string  `json:"type"`
	Unit           string  `json:"unit"`
	BaseTotal      float64 `json:"baseTotal"`
	CandidateTotal float64 `json:"candidateTotal"`
	BySelf         []Move  `json:"bySelf"`
	ByTotal        []Move  `json:"byTotal"`

	base, candidate pooled
}

// metric names the figure that measures the same as the view. It may not exist.
func (p Profile) metric() string { return p.View + ".perMessage." + p.Component }

// scaleTo makes the totals those of the metric, so that a page has one figure for them. It returns the standard error of their change.
func (p *Profile) scaleTo(m *Metric) float64 {
	if m == nil || !m.onBothSides() || !m.Change.finite() || m.Base.Center <= 0 || m.Candidate.Center <= 0 || p.base.sum == 0 || p.candidate.sum == 0 {
		return 0
	}
	total := p.base.total() // a count of samples has no unit to convert to
	switch p.Unit {
	case "nanoseconds":
		total = m.Base.Center * 1e9
	case "bytes":
		total = m.Base.Center
	}
	p.base.Scale, p.candidate.Scale = total/p.base.sum, total*(1+float64(m.Change))/p.candidate.sum
	if !m.Tested {
		return math.Abs(float64(m.Change)) // all of it may be the machine's
	}
	return float64(m.Interval.High-m.Interval.Low) / 2 / stats.Z(stats.Alpha)
}

type profileKey struct{ component, view string }

// recorded is one run's files for a profileKey.
type recorded struct {
	run      runs.Run
	files    []string
	revision int // of the view's meaning
}

func (c *Comparison) compareProfiles() {
	before, after := c.Base.recordings(), c.Candidate.recordings()
	keys := slices.SortedFunc(maps.Keys(after), func(a, b profileKey) int {
		return cmp.Or(cmp.Compare(a.component, b.component), cmp.Compare(a.view, b.view))
	})
	var unread []error
	for _, key := range keys {
		if before[key] == nil {
			continue
		}
		if all := slices.Concat(before[key], after[key]); slices.ContainsFunc(all, func(r recorded) bool { return r.revision != all[0].revision }) {
			unread = append(unread, fmt.Errorf("the meaning of the %s view of %s changed between the releases of perfrun that made these runs; measure the older ones again", key.view, key.component))
			continue
		}
		p := Profile{Component: key.component, View: key.view}
		p.base, p.candidate = pool(before[key], &unread), pool(after[key], &unread)
		if p.base.Profile == nil || p.candidate.Profile == nil {
			continue
		}
		was, is := p.base.runs[0], p.candidate.runs[0]
		if p.Type, p.Unit = is.Type, is.Unit; was.Type != is.Type || was.Unit != is.Unit {
			unread = append(unread, fmt.Errorf("%s of %s has %s in %s in the base, and %s in %s in the candidate", key.view, key.component, was.Type, was.Unit, is.Type, is.Unit))
			continue
		}
		scaleError := p.scaleTo(c.Metrics[p.metric()])
		p.BaseTotal, p.CandidateTotal = p.base.total(), p.candidate.total()
		p.BySelf, p.ByTotal = p.rank(selfCost, scaleError), p.rank(totalCost, scaleError)
		c.Profiles = append(c.Profiles, p)
	}
	if len(unread) > 0 {
		c.warn(KindProfiles, "", "profiles left out: %d; the first: %v", len(unread), unread[0])
	}
	unchanged := func(p Profile) int { return -min(slices.Index(c.Changed, p.Component), 0) }
	slices.SortStableFunc(c.Profiles, func(a, b Profile) int {
		return cmp.Or(cmp.Compare(viewRank(a.View), viewRank(b.View)), cmp.Compare(b.largestMove(), a.largestMove()), cmp.Compare(unchanged(a), unchanged(b)))
	})
}

func viewRank(view string) int {
	return -slices.Index([]string{"wall", "alloc", "cpu"}, view)
}

func (p Profile) largestMove() float64 {
	if len(p.BySelf) == 0 {
		return 0
	}
	return p.BySelf[0].beyondNoise() / max(p.BaseTotal, p.CandidateTotal)
}

func (s *Side) recordings() map[profileKey][]recorded {
	all := map[profileKey][]recorded{}
	for _, run := range s.measured {
		files, revisions := map[profileKey][]string{}, map[profileKey]int{}
		for _, component := range run.Result.Components {
			for _, p := range component.Profiles {
				for _, view := range p.Views {
					if key := (profileKey{cmp.Or(component.Component, component.Name), view.View}); view.Pprof != "" {
						files[key], revisions[key] = append(files[key], view.Pprof), view.Revision
					}
				}
			}
		}
		for key, paths := range files {
			all[key] = append(all[key], recorded{run, paths, revisions[key]})
		}
	}
	return all
}

// pool merges runs' profiles. A run with any file unread is left out whole,
// messages included, as a part of it would look like a saving.
func pool(all []recorded, unread *[]error) (p pooled) {
	var messages int64
	for _, one := range all {
		if err := p.add(one); err != nil {
			*unread = append(*unread, fmt.Errorf("%s: %w", one.run.Dir, err))
		} else {
			messages += one.run.Result.Window.Messages
		}
	}
	p.Scale = 1 / float64(max(1, messages))
	return p
}

func (p *pooled) add(one recorded) error {
	profiles, err := one.read()
	if err != nil {
		return err
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	costs, err := flame.CostsOf(merged)
	if err == nil && p.Profile != nil {
		merged, err = profile.Merge([]*profile.Profile{p.Profile, merged})
	}
	if err == nil {
		p.Profile, p.runs, p.sum = merged, append(p.runs, costs), p.sum+costs.Sum
	}
	return err
}

func (r recorded) read() ([]*profile.Profile, error) {
	if window := r.run.Result.Window; window == nil || window.Messages <= 0 {
		return nil, fmt.Errorf("it does not say how many messages were measured")
	}
	var profiles []*profile.Profile
	for _, file := range r.files {
		path, err := runs.FileIn(r.run.Dir, file)
		if err != nil {
			return nil, err
		}
		p, err := flame.ReadPprof(path)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, p)
	}
	return profiles, nil
}
