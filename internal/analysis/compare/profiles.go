package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result/runs"
)

const movedMethods = 15

// Profile is how one view of one component moved. Costs are per message,
// pooled over a side's runs and replicas. They explain a verdict, and never decide it.
type Profile struct {
	Component string `json:"component"`
	View      string `json:"view"`
	flame.Moves

	base, candidate flame.Side
}

type profileKey struct{ component, view string }

// recorded is one run's files for a profileKey.
type recorded struct {
	run   runs.Run
	files []string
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
		p := Profile{Component: key.component, View: key.view}
		p.base, p.candidate = pool(before[key], &unread), pool(after[key], &unread)
		if p.base.Profile == nil || p.candidate.Profile == nil {
			continue
		}
		var err error
		if p.Moves, err = flame.Movers(p.base, p.candidate, movedMethods); err != nil {
			unread = append(unread, fmt.Errorf("%s of %s: %w", key.view, key.component, err))
			continue
		}
		c.Profiles = append(c.Profiles, p)
	}
	if len(unread) > 0 {
		c.warn(KindProfiles, "", "profiles left out: %d; the first: %v", len(unread), unread[0])
	}
	slices.SortStableFunc(c.Profiles, func(a, b Profile) int {
		return cmp.Or(cmp.Compare(viewRank(a.View), viewRank(b.View)), cmp.Compare(b.largestMove(), a.largestMove()))
	})
}

func viewRank(view string) int {
	return -slices.Index([]string{"wall", "alloc", "cpu"}, view)
}

func (p Profile) largestMove() float64 {
	if len(p.BySelf) == 0 {
		return 0
	}
	return math.Abs(p.BySelf[0].SelfChange()) / max(p.BaseTotal, p.CandidateTotal)
}

func (s *Side) recordings() map[profileKey][]recorded {
	all := map[profileKey][]recorded{}
	for _, run := range s.measured {
		files := map[profileKey][]string{}
		for _, component := range run.Result.Components {
			for _, p := range component.Profiles {
				for _, view := range p.Views {
					if key := (profileKey{cmp.Or(component.Component, component.Name), view.View}); view.Pprof != "" {
						files[key] = append(files[key], view.Pprof)
					}
				}
			}
		}
		for key, paths := range files {
			all[key] = append(all[key], recorded{run, paths})
		}
	}
	return all
}

// pool merges runs' profiles. A run with any file unread is left out whole,
// messages included, as a part of it would look like a saving.
func pool(all []recorded, unread *[]error) flame.Side {
	var merged *profile.Profile
	var messages int64
	for _, one := range all {
		profiles, err := one.read()
		if err == nil {
			if merged != nil {
				profiles = append([]*profile.Profile{merged}, profiles...)
			}
			var sum *profile.Profile
			if sum, err = profile.Merge(profiles); err == nil {
				merged, messages = sum, messages+one.run.Result.Window.Messages
			}
		}
		if err != nil {
			*unread = append(*unread, fmt.Errorf("%s: %w", one.run.Dir, err))
		}
	}
	return flame.Side{Profile: merged, Scale: 1 / float64(max(1, messages))}
}

func (r recorded) read() ([]*profile.Profile, error) {
	if window := r.run.Result.Window; window == nil || window.Messages <= 0 {
		return nil, fmt.Errorf("it does not say how many messages were measured")
	}
	var profiles []*profile.Profile
	for _, file := range r.files {
		path := filepath.Join(r.run.Dir, file)
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() || !strings.HasPrefix(runs.RealPath(path), runs.RealPath(r.run.Dir)+string(filepath.Separator)) {
			return nil, fmt.Errorf("%s is not a file inside the run directory", file)
		}
		p, err := flame.ReadPprof(path)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, p)
	}
	return profiles, nil
}
