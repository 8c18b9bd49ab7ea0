package report

import (
	"context"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

const selectionTitle = "Selected time"

// exactSpikes can be selected to the millisecond, however long the run. Each one costs the other times some detail.
const exactSpikes = 100

// timedProfile is a recording, and those of its views that can be placed in time.
type timedProfile struct {
	recording.RunProfile
	replica string
	views   []recording.View
}

func timedProfiles(r *run) (all []timedProfile, views int) {
	for _, component := range r.Components {
		for _, profile := range component.Profiles {
			p := timedProfile{RunProfile: recording.RunProfile{Profile: profile, Dir: r.dir, Zero: r.timeline.origin, Measured: r.Window}, replica: component.Name}
			for _, view := range profile.Views {
				if slices.Contains(recording.TimedViews(), recording.View(view.View)) {
					p.views = append(p.views, recording.View(view.View))
				}
			}
			if len(p.views) > 0 {
				all, views = append(all, p), views+len(p.views)
			}
		}
	}
	return all, views
}

// selectionSection has the flame graph of whichever time the reader selects, and takes about room bytes at most. Only the page has it.
func selectionSection(r *run, room int) (page.Section, error) {
	section := page.Section{Title: selectionTitle}
	profiles, views := timedProfiles(r)
	if len(profiles) == 0 && r.timeline.samples > 0 {
		section.Add(page.Markup(template.HTML(`<p data-shows-selection>No component has CPU or wall-clock samples, so a time that you select on the charts has no flame graph. ` +
			`To get one, run with <code>--extends profile-broker</code>.</p>`)))
	}
	var keys []flame.Stretch
	for _, spike := range highestFirst(r.Spikes)[:min(len(r.Spikes), exactSpikes)] {
		keys = append(keys, r.timeline.stretch(spike))
	}
	var tracks []flame.Track
	var missing []page.Block
	for _, p := range profiles {
		share := room / views * len(p.views) // what one leaves, the later ones may use
		own, reasons := p.tracks(r, share, keys)
		for _, track := range own {
			room -= len(track.Packed)
		}
		for _, reason := range reasons {
			missing = append(missing, page.Note{Tone: page.Warn, Title: p.Name, Text: "Its flame graph cannot be drawn by time: " + reason + "."})
		}
		tracks, views = append(tracks, own...), views-len(p.views)
	}
	section.Add(page.Few(missing, shownNotes, "profile")...)
	if len(tracks) == 0 {
		return section, nil
	}
	explorer, err := flame.Explorer(tracks)
	section.Add(page.Markup(explorer))
	return section, err
}

// tracks gives those that fit into room bytes, and why any other is missing.
func (p timedProfile) tracks(r *run, room int, keys []flame.Stretch) (tracks []flame.Track, reasons []string) {
	if p.File() == "" {
		return nil, []string{"the run did not keep the times of its samples; make a new run"}
	}
	all, err := p.ReadTimed(context.Background(), p.views)
	if err != nil {
		return nil, []string{err.Error()}
	}
	for i, view := range p.views {
		timed := all[view]
		if timed == nil || timed.Length() == 0 {
			reasons = append(reasons, fmt.Sprintf("its recording does not say when the %s samples were taken; record with a newer async-profiler", view))
			continue
		}
		track := flame.Track{
			Name: p.Name, Replica: p.replica, View: string(view), Title: viewTitle(result.ProfileView{View: string(view)}),
			Command: "perfrun jfr flame " + shellPath(p.File()) + " --view " + string(view), From: timed.From.Seconds(), To: timed.To.Seconds(),
			Round: timed.Round.Seconds() * 1000, Only: r.Pair != nil,
		}
		if track.Packed, track.Notes, err = timed.Pack(room/(len(p.views)-i), keys); err != nil {
			reasons = append(reasons, err.Error()+"; use "+track.Command+" --from T --to T")
			continue
		}
		track.Notes = slices.Concat(timed.Profile.Comments, resolutionNotes(r, timed), track.Notes)
		tracks, room = append(tracks, track), room-len(track.Packed)
	}
	return tracks, reasons
}

func resolutionNotes(r *run, timed *flame.Timed) (notes []string) {
	var longest float64
	for _, slice := range timed.Slices {
		longest = max(longest, slice.Length().Seconds())
	}
	if longest > 0 {
		notes = append(notes, "This profile was taken in slices of up to "+metric.Seconds.Format(longest)+
			", and its samples have no finer time. A selection grows to whole slices, and there is no heatmap.")
	}
	if r.Pair != nil {
		notes = append(notes, recording.OnlyInAPair)
	}
	return notes
}

var plainPath = regexp.MustCompile(`^\w[\w./-]*$`)

// shellPath writes a relative path so that a shell and a command take it as one.
func shellPath(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	return "'./" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
