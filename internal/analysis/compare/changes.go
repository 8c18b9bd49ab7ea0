package compare

import (
	"reflect"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

const commitSetting = "commit"

// findChanges adds the commits and the components' setups to the differences, and sets Changed, Identical and NotCompared.
func (c *Comparison) findChanges() {
	c.Changed = []string{}
	byComponent, general := map[string][]Difference{}, []Difference{}
	for _, d := range c.Differences {
		if rest, ok := strings.CutPrefix(d.Setting, "components."); ok {
			name, _, _ := strings.Cut(rest, ".")
			byComponent[name] = append(byComponent[name], d)
		} else {
			general = append(general, d)
		}
	}
	// A name or a label changes nothing that runs.
	differ := slices.ContainsFunc(general, func(d Difference) bool { return d.Setting != "scenario" && !strings.HasPrefix(d.Setting, "labels.") })
	c.Differences = c.commitDifference()
	for _, each := range c.components() {
		found := c.compareComponent(each, byComponent[each.name])
		c.Differences = append(c.Differences, found...)
		found = slices.DeleteFunc(found, each.onlyInName(found))
		differ = differ || len(found) > 0
		if !scenario.IsAgent(each.name) && each.name != scenario.Helper && slices.ContainsFunc(found, Difference.betweenSides) {
			c.Changed = append(c.Changed, each.name)
		}
	}
	c.Differences = append(c.Differences, general...)
	c.NotCompared = append(c.unrecorded(), c.NotCompared...)
	c.Identical = !differ && len(c.NotCompared) == 0
}

// betweenSides is false where the sides hold the same mix of values, or one of them recorded none.
func (d Difference) betweenSides() bool {
	recorded := func(values []string) []string {
		return slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == notRecorded })
	}
	base, candidate := recorded(d.Base), recorded(d.Candidate)
	return len(base) > 0 && len(candidate) > 0 && !slices.Equal(base, candidate)
}

func (c *Comparison) commitDifference() []Difference {
	var commits [2][]string
	for i, side := range c.sides() {
		for _, run := range side.measured {
			if r := run.Result.Revision; r != nil {
				if text := strings.TrimSpace(r.Short() + " " + r.Subject); !slices.Contains(commits[i], text) {
					commits[i] = append(commits[i], text)
				}
			}
		}
		slices.Sort(commits[i])
	}
	if d := (Difference{Setting: commitSetting, Base: commits[0], Candidate: commits[1]}); d.betweenSides() {
		return []Difference{d}
	}
	return []Difference{}
}

// compareComponent adds the differences of a component's setup to those of its image and limits.
func (c *Comparison) compareComponent(each *component, found []Difference) []Difference {
	setup, unknown := each.setupDifferences()
	c.NotCompared, found = append(c.NotCompared, unknown...), append(found, setup...)
	c.warnOfStrayFiles(each, setup)
	hasID := each.always(func(r recordedComponent) bool { return r.ImageID != "" })
	if !hasID && !each.always(func(r recordedComponent) bool { return r.Image == "" || r.local() || r.runsPerfrun() }) {
		c.NotCompared = append(c.NotCompared, "the image of "+each.name+", whose id was not recorded")
	}
	otherCommit := len(c.Differences) > 0 && c.Differences[0].Setting == commitSetting
	if (otherCommit || !each.always(recordedComponent.committed)) && !each.always(recordedComponent.covered) {
		c.NotCompared = append(c.NotCompared, "what "+each.name+" loads beyond the files that its command names")
	}
	if each.buildsAlike() {
		return slices.DeleteFunc(found, func(d Difference) bool { return d.Setting == each.path()+"imageId" })
	}
	// Where hashes cover all that a build made, they show whether the commit mattered.
	if hasID || each.always(func(r recordedComponent) bool { return r.Setup == nil || r.Setup.Build == "" || r.Setup.SelfContained }) {
		return found
	}
	var commits [2][]string
	for i, runs := range each.runs {
		for _, r := range runs {
			if commit := r.builtFrom(); commit != "" {
				commits[i] = append(commits[i], (&result.Revision{Commit: commit}).Short())
			}
		}
		commits[i] = slices.Compact(slices.Sorted(slices.Values(commits[i])))
	}
	if d := (Difference{Setting: each.path() + "builtFrom", Base: commits[0], Candidate: commits[1]}); d.betweenSides() {
		found = append(found, d)
	}
	return found
}

func (r recordedComponent) local() bool { return r.run.Engine == "local" }

// committed is false where the checkout was edited or is not under git, so that no commit says what it held.
func (r recordedComponent) committed() bool { return r.run.Revision != nil && !r.run.Revision.Dirty }

// covered is false for a local script that perfrun did not build, which may import any file of the user's checkout.
func (r recordedComponent) covered() bool {
	return r.Setup == nil || r.Setup.Program == nil || r.Setup.SelfContained || r.Setup.Build != ""
}

func (r recordedComponent) runsPerfrun() bool {
	return r.Client == result.BuiltInClient || r.Setup != nil && r.Setup.Builtin != ""
}

// onlyInName tells which of a component's differences are two names for one image, or two ways to get it.
func (c *component) onlyInName(found []Difference) func(Difference) bool {
	sameID := c.always(func(r recordedComponent) bool { return r.ImageID != "" }) &&
		!slices.ContainsFunc(found, func(d Difference) bool { return d.Setting == c.path()+"imageId" })
	local := c.always(recordedComponent.local) // which runs no image
	return func(d Difference) bool {
		return d.Setting == c.path()+"image" && (sameID || local) || d.Setting == c.path()+"build" && sameID
	}
}

// warnOfStrayFiles warns where a file that tells the sides apart has probably missed its target.
func (c *Comparison) warnOfStrayFiles(each *component, differences []Difference) {
	for i, side := range c.sides() {
		var paths []string
		for _, d := range differences {
			files := each.copied(i, strings.TrimPrefix(d.Setting, each.path()))
			if slices.ContainsFunc(files, func(f result.CopiedFile) bool { return f.Stray }) {
				paths = append(paths, files[0].Path)
			}
		}
		if len(paths) > 0 {
			c.warn(KindStrayFile, "", "%s", result.StrayText("the "+side.role+"'s "+each.name, paths))
		}
	}
}

// unrecorded names what the runs as a whole leave open.
func (c *Comparison) unrecorded() (unknown []string) {
	add := func(holds bool, what string) {
		if holds && !slices.Contains(unknown, what) {
			unknown = append(unknown, what)
		}
	}
	for _, side := range c.sides() {
		add(len(side.measured) == 0, "the "+side.role+", which has no run with figures")
	}
	measured := slices.Concat(c.Base.measured, c.Candidate.measured)
	for _, run := range measured {
		r, w := run.Result, run.Result.Workload
		names, recorded := map[string]bool{}, false
		for _, replica := range r.Components {
			names[replica.Name], names[replica.Component], recorded = true, true, recorded || replica.Setup != nil
		}
		add(!recorded, "commands, variables and files, which older runs do not record")
		add(recorded && slices.ContainsFunc(w.Hosts(), func(host string) bool { return !names[strings.ToLower(host)] }), "the broker, which perfrun did not start")
		add(!reflect.DeepEqual(addresses(w), addresses(measured[0].Result.Workload)), "the workload's addresses, which differ")
		add(slices.ContainsFunc(w.Sides(), func(side scenario.Workload) bool { return side.Auth != nil || side.TLS != nil }) || r.WorkloadSecrets, "the workload's secrets")
		add(w.PayloadFile != nil, "the content of workload.payloadFile")
	}
	return unknown
}

func addresses(w scenario.Workload) map[string]bool {
	all := map[string]bool{}
	w.MapAddresses(func(address string) string {
		all[address] = true
		return address
	})
	return all
}
