package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// shownProfiles is how many recordings are shown in full; the others are folded.
const shownProfiles = 4

var viewTitles = map[string]string{
	"cpu": "CPU", "wall": "Wall clock", "alloc": "Allocation", "lock": "Lock",
	"nativemem": "Native memory", "mutex": "Mutex", "block": "Blocking", "netty-chunks": "Netty chunks", "offcpu": "Off-CPU",
}

func viewTitle(view result.ProfileView) string { return cmp.Or(viewTitles[view.View], view.View) }

func profilesSection(r *run) page.Section {
	return eachProfile(r, "Profiles", func(p result.Profile) (section page.Section) {
		var flames page.Links
		for _, view := range p.Views {
			if view.Page != "" {
				flames = append(flames, page.Link(viewTitle(view)+" flame graph", view.Page))
			}
		}
		section.Add(flames, profileFacts(r, p))
		for _, note := range p.Notes {
			section.Add(page.Text("Note: " + note + "."))
		}
		for i, view := range p.Views {
			if len(view.Hottest) == 0 || view.View == offCPUView || view.View == nettyChunksView { // which have sections of their own
				continue
			}
			title := fmt.Sprintf("%s: hottest methods, of %s", viewTitle(view), viewTotal(view))
			if table := hottest(view); i == 0 {
				table.Columns[0] = title
				section.Add(table.Folded(8)...)
			} else {
				section.Add(page.Fold{Summary: title, Blocks: []page.Block{table}})
			}
		}
		section.Add(profileFiles(p))
		return section
	})
}

// eachProfile gives a section with a part for each recording that has something to show.
func eachProfile(r *run, title string, part func(result.Profile) page.Section) page.Section {
	section, shown := page.Section{Title: title}, 0
	for _, component := range r.Components {
		for _, p := range component.Profiles {
			blocks := part(p).Blocks
			if len(blocks) == 0 {
				continue
			}
			if shown++; shown <= shownProfiles {
				section.Add(page.Heading(p.Name))
				section.Add(blocks...)
			} else {
				section.Add(page.Fold{Summary: p.Name, Blocks: blocks})
			}
		}
	}
	return section
}

func profileFacts(r *run, p result.Profile) page.Facts {
	var covers, unnamed, pauses string
	if !p.From.IsZero() && r.Window != nil {
		covers = fmt.Sprintf("%s of a measured window of %s",
			metric.Seconds.Format(p.To.Sub(p.From).Seconds()), metric.Seconds.Format(r.Window.To.Sub(r.Window.From).Seconds()))
	}
	if p.Unnamed != nil {
		shares := p.Unnamed.Libraries
		unnamed = metric.Ratio.Format(p.Unnamed.Share) + " of samples"
		largestFirst := slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
			return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b))
		})
		for _, library := range largestFirst[:min(len(largestFirst), 3)] {
			unnamed += fmt.Sprintf("; %s in %s", metric.Ratio.Format(shares[library]), path.Base(library))
		}
	}
	if len(p.GCPauses) > 0 {
		var total, longest float64
		for _, pause := range p.GCPauses {
			total, longest = total+pause.Seconds, max(longest, pause.Seconds)
		}
		pauses = fmt.Sprintf("%s, %s in all, the longest %s",
			metric.Integer(int64(len(p.GCPauses))), metric.Seconds.Format(total), metric.Seconds.Format(longest))
	}
	return facts(
		"Recorded by", p.Recorder,
		"CPU sampled by", cmp.Or(map[string]string{"ctimer": "ctimer, unprivileged", "perf_events": "perf events"}[p.Sampler], p.Sampler),
		"Options", p.Options,
		"JVM", p.JVM,
		"JFR configurations", strings.Join(p.Configurations, ", "),
		"Covers", covers,
		"Unnamed native frames", unnamed,
		"GC pauses", pauses)
}

func viewTotal(view result.ProfileView) string {
	if unit := metric.Unit(view.Unit); unit != metric.Count {
		return unit.Format(view.Total)
	}
	return metric.Integer(int64(view.Total)) + " samples"
}

func hottest(view result.ProfileView) page.Table {
	table := page.Table{Columns: []string{"Method", "Self", "With callees"}}
	for _, method := range view.Hottest {
		table.Add(page.Word(method.Name), page.Number(metric.Ratio.Format(method.Self)), page.Number(metric.Ratio.Format(method.Total)))
	}
	return table
}

func profileFiles(p result.Profile) (links page.Links) {
	files := []string{p.Measurement, p.Recording, p.Configuration}
	for _, view := range p.Views {
		files = append(files, view.Pprof)
	}
	for _, file := range files {
		if file != "" {
			links = append(links, page.Link(path.Base(file), file))
		}
	}
	return links
}
