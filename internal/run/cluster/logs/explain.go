package logs

import (
	"fmt"
	"slices"
	"time"
)

const (
	// lead is how long before trouble shows, or a replica exits, its cause may have been logged.
	lead = time.Second
	// fewLines is how many warnings are shown, and how many last lines beside something better.
	fewLines = 4
)

func (d *digest) explain(since time.Time) (shown []string) {
	began := since.Add(-lead)
	var errors, warnings []*message
	for _, m := range d.messages {
		// An error just before an exit counts even if the replica had only just become ready.
		switch running := m.first > d.startUp; {
		case m.level == failure && (running || d.exited && d.end.Sub(m.until) <= lead || !since.IsZero() && !m.at.Before(began)):
			errors = append(errors, m)
		case m.level == warning && running && !m.at.Before(began):
			warnings = append(warnings, m)
		}
	}
	covered := 0 // the last line that a shown message reaches
	show := func(title string, m *message) {
		shown = slices.Concat(shown, []string{caption(title, m.at)}, m.head, m.cause)
		covered = max(covered, m.last)
	}
	if len(errors) > 0 {
		first := errors[max(slices.IndexFunc(errors, func(m *message) bool { return !m.at.Before(began) }), 0)]
		if first == errors[0] {
			show("first error", first)
		} else {
			show("first error of this trouble", first)
		}
	}
	if len(warnings) > 0 {
		if len(errors) == 0 {
			show("warnings", warnings[0])
		} else {
			shown = append(shown, caption("warnings", warnings[0].at), warnings[0].head[0])
		}
		for _, m := range warnings[1:min(len(warnings), fewLines)] {
			shown = append(shown, m.head[0])
		}
	}
	last := d.lastError
	fatal := d.exited && last != nil && d.end.Sub(last.until) <= lead
	if fatal && (len(errors) == 0 || last.last > covered) {
		show("last error before the exit", last)
	}
	switch stopped := d.exited || d.ready.IsZero(); {
	case stopped && shown == nil:
		return d.lastLines(0, time.Time{})
	case stopped && !fatal && covered < d.lines:
		from := d.closingLines(covered)
		return slices.Concat(shown, []string{caption("last lines", d.recent[from%recentLines].at)}, d.lastLines(from, time.Time{}))
	case shown == nil:
		return d.lastLines(d.startUp, began)
	}
	return shown
}

// closingLines is where the lines begin that may tell why a replica stopped: the last few after those
// covered, or earlier at a line of its last moments that names no level, as a fatal message often does not.
func (d *digest) closingLines(covered int) int {
	from := max(covered, d.lines-recentLines)
	for ; from < d.lines-fewLines; from++ {
		if line := d.recent[from%recentLines]; d.end.Sub(line.at) <= lead && levelOf(line.text) == unmarked {
			break
		}
	}
	return from
}

func caption(title string, at time.Time) string {
	return fmt.Sprintf("-- %s, from %s --", title, at.UTC().Format("15:04:05.000 UTC"))
}

// lastLines gives the recent lines that come after a number of lines, and not before a time.
func (d *digest) lastLines(after int, from time.Time) (lines []string) {
	for n := max(after, d.lines-recentLines); n < d.lines; n++ {
		if line := d.recent[n%recentLines]; !line.at.Before(from) {
			lines = append(lines, printable(line.text))
		}
	}
	return lines
}
