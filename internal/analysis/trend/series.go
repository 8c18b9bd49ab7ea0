package trend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Series is the runs with figures of one scenario, with the same labels, on one host, made alike.
type Series struct {
	Name     string            `json:"name"`
	Scenario string            `json:"scenario"`
	Labels   map[string]string `json:"labels,omitempty"`
	Host     string            `json:"host"`
	Runs     int               `json:"runs"`
	Nights   int               `json:"nights"` // the repeats of one night count as one
	Changes  []Change          `json:"changes"`
	Points   []Point           `json:"points"` // one for each night

	runs       []runs.Run
	nights     []night
	conditions map[string]string
	metrics    []*history
}

func (s *Series) has(metric string) bool {
	return slices.ContainsFunc(s.metrics, func(m *history) bool { return m.name == metric })
}

func (s *Series) doubtedNights() (count int) {
	for _, point := range s.Points {
		count += min(1, len(point.Doubts))
	}
	return count
}

// group starts a new series wherever compare would refuse, so that a new
// workload or machine is never taken for a change in the code.
func group(all []runs.Run, dir string, anyHostName bool) []*Series {
	var list []*Series
	byKey := map[string]*Series{}
	for _, run := range all {
		if !run.Measured() {
			continue
		}
		r := run.Result
		host, conditions := hostName(r.Host, anyHostName), compare.Conditions(r)
		key := fmt.Sprintf("%q %q %q %q", r.Scenario, r.Labels, host, conditions)
		series := byKey[key]
		if series == nil {
			series = &Series{Scenario: r.Scenario, Labels: r.Labels, Host: host, Changes: []Change{}, conditions: conditions}
			byKey[key], list = series, append(list, series)
		}
		series.runs = append(series.runs, run)
		series.Runs++
	}
	for _, series := range list {
		series.nights = nightsOf(series.runs, dir)
		series.Nights = len(series.nights)
		for _, n := range series.nights {
			series.Points = append(series.Points, n.point())
		}
	}
	name(list)
	slices.SortStableFunc(list, func(a, b *Series) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func hostName(host result.Host, hardwareOnly bool) string {
	if host.Name != "" && !hardwareOnly {
		return host.Name
	}
	if host.CPUs == 0 {
		return ""
	}
	return strings.TrimSpace(termtext.Count(host.CPUs, "CPU") + " " + cmp.Or(host.CPUModel, host.Arch))
}

// name adds to the names of series that would share one the settings that set them apart.
func name(list []*Series) {
	byName := map[string][]*Series{}
	for _, s := range list {
		s.Name = s.Scenario
		if len(s.Labels) > 0 {
			s.Name += " [" + result.LabelText(s.Labels) + "]"
		}
		if s.Host != "" {
			s.Name += " on " + s.Host
		}
		byName[s.Name] = append(byName[s.Name], s)
	}
	for _, group := range byName {
		differing := map[string]bool{}
		for _, s := range group[1:] {
			for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(s.conditions)), maps.Keys(group[0].conditions)) {
				if s.conditions[path] != group[0].conditions[path] {
					differing[path] = true
				}
			}
		}
		for _, s := range group {
			own := maps.Clone(s.conditions)
			maps.DeleteFunc(own, func(path, _ string) bool { return !differing[path] })
			if len(own) > 0 {
				s.Name += " (" + termtext.Shorten(result.LabelText(own), 160) + ")"
			}
		}
	}
}
