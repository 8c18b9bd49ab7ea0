package recording

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
func count(n int64) string         { return metric.Integer(n) }
func seconds(s float64) string     { return metric.Seconds.Format(s) }

// A page is text for a terminal.
type page struct{ strings.Builder }

// table writes aligned columns after an empty line. align has an l or an r for
// each column; rows may have more cells than that, which are left out.
func (p *page) table(align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i := range widths {
			row[i] = termtext.Line(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
	for _, row := range rows {
		line := ""
		for i, width := range widths {
			if align[i] == 'l' {
				width = -width
			}
			line += fmt.Sprintf("%*s  ", width, row[i])
		}
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// bullet writes a wrapped item of a list.
func (p *page) bullet(text string) {
	const width = 100
	line := "-"
	for word := range strings.FieldsSeq(termtext.Line(text)) {
		if len(line)+1+len(word) > width {
			p.WriteString(line + "\n")
			line = " "
		}
		line += " " + word
	}
	p.WriteString(line + "\n")
}

func (e Extent) describe() string {
	const layout = "2006-01-02T15:04:05.000Z07:00"
	return fmt.Sprintf("%s to %s (%s)", e.Start.Format(layout), e.End.Format(layout), e.End.Sub(e.Start).Round(time.Millisecond))
}

// Text says what was kept.
func (r CutResult) Text() string {
	return fmt.Sprintf("%s events of %s", count(r.Events), r.describe())
}

// Text is the summary for a terminal.
func (s *Summary) Text() string {
	var p page
	p.table("ll", s.overview())
	if len(s.HottestMethods) > 0 {
		rows := [][]string{{"Self", "", "Total", "", fmt.Sprintf("Hottest methods, of %s %s samples", count(s.Samples), s.SampleView)}}
		for _, m := range s.HottestMethods {
			rows = append(rows, []string{count(m.Self), percent(ratio(m.Self, s.Samples)), count(m.Total), percent(ratio(m.Total, s.Samples)), m.Name})
		}
		p.table("rrrrl", rows)
	}
	if len(s.UnnamedNative.Libraries) > 0 {
		rows := [][]string{{"Self", "Total", "", "Libraries with unnamed frames"}}
		for _, l := range s.UnnamedNative.Libraries {
			rows = append(rows, []string{count(l.Self), count(l.Samples), percent(l.Share), l.Library})
		}
		p.table("rrrl", rows)
	}
	rows := [][]string{{"Count", "Event type"}}
	for _, name := range largestFirst(s.Events) {
		rows = append(rows, []string{count(s.Events[name]), name})
	}
	p.table("rl", rows)
	return p.String()
}

func (s *Summary) overview() [][]string {
	jvm, gc, unnamed := "not recorded", "none recorded", "no samples"
	if s.JVM.Name != "" {
		version, _, _ := strings.Cut(s.JVM.Version, ", built on")
		if jvm = version; !strings.HasPrefix(version, s.JVM.Name) {
			jvm = s.JVM.Name + " " + version
		}
	}
	if s.GC.Count > 0 {
		gc = fmt.Sprintf("%s, %s in all, longest %s", count(int64(s.GC.Count)), seconds(s.GC.TotalSeconds), seconds(s.GC.LongestSeconds))
	}
	if s.Samples > 0 {
		unnamed = percent(s.UnnamedNative.Share) + " of samples have an unnamed native frame"
	}
	var events int64
	for _, n := range s.Events {
		events += n
	}
	rows := [][]string{{"JVM", jvm}}
	if version := s.ProfilerSettings["version"]; version != "" {
		profiler := "async-profiler " + version
		if engine := s.ProfilerSettings["engine"]; engine != "" {
			profiler += ", engine " + engine
		}
		rows = append(rows, []string{"Profiler", profiler})
	}
	return append(rows, []string{"Time", s.describe()}, []string{"Events", count(events)}, []string{"GC pauses", gc}, []string{"Symbols", unnamed})
}
