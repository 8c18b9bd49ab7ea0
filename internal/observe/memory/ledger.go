package memory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// Memory grows steadily when its floor, which collections bring it back to, rises
// through all but one of the window's stretches, and by enough to matter.
const (
	stretches      = 10
	shortestWindow = 30 * time.Second
	leastGrowth    = 16 << 20
	leastShare     = 0.1
)

// summary folds samples into a ledger, in memory that does not grow with their number.
type summary struct {
	window *result.Window
	last   result.MemorySample
	peaks  map[string]int64
	floors [stretches]map[string]int64 // each account's lowest in a stretch
}

func (s *summary) add(sample result.MemorySample) {
	if s.peaks == nil {
		s.peaks = map[string]int64{}
	}
	totals := Totals(sample.Bytes)
	for path, bytes := range totals {
		s.peaks[path] = max(s.peaks[path], bytes)
	}
	// A sample without the runtime's accounts would hide those of a moment before.
	_, bare := sample.Bytes[Anonymous]
	if _, wasBare := s.last.Bytes[Anonymous]; !bare || wasBare || s.last.Bytes == nil || sample.At.Sub(s.last.At) > 2*statsInterval {
		s.last = sample
	}
	if s.window == nil || sample.At.Before(s.window.From) || !sample.At.Before(s.window.To) {
		return
	}
	floor := &s.floors[stretches*sample.At.Sub(s.window.From)/s.window.To.Sub(s.window.From)]
	if *floor == nil {
		*floor = map[string]int64{}
	}
	outline := Outline(sample.Bytes)
	outline[Anonymous] = totals[Anonymous]
	for name, bytes := range outline {
		if lowest, seen := (*floor)[name]; !seen || bytes < lowest {
			(*floor)[name] = bytes
		}
	}
}

func (s *summary) growth() *result.Growth {
	if s.window == nil || s.window.To.Sub(s.window.From) < shortestWindow {
		return nil
	}
	rises := 0
	for i, floor := range s.floors {
		if floor == nil {
			return nil
		}
		if i > 0 && floor[Anonymous] > s.floors[i-1][Anonymous] {
			rises++
		}
	}
	first, middle, last := s.floors[0], s.floors[stretches/2], s.floors[stretches-1]
	grown := last[Anonymous] - first[Anonymous]
	// Memory that has all but levelled off is warming up.
	levelled := last[Anonymous]-middle[Anonymous] < grown/4
	if rises < stretches-2 || levelled || grown < leastGrowth || float64(grown) < leastShare*float64(first[Anonymous]) {
		return nil
	}
	seconds := s.window.To.Sub(s.window.From).Seconds() * (stretches - 1) / stretches
	growth, most := &result.Growth{BytesPerSecond: float64(grown) / seconds, Account: Anonymous}, int64(0)
	for _, name := range slices.Sorted(maps.Keys(last)) {
		if by := last[name] - first[name]; by > most && !slices.Contains([]string{Anonymous, PageCache, kernel}, name) {
			growth.Account, most = name, by
		}
	}
	return growth
}

// tree has every account that ever held anything. threads attributes an account, by its name.
func (s *summary) tree(threads map[string][]string) result.Account {
	totals, children := Totals(s.last.Bytes), map[string][]string{}
	for path, peak := range s.peaks {
		if parent, _ := split(path); path != "" && (peak > 0 || totals[path] != 0) {
			children[parent] = append(children[parent], path)
		}
	}
	var build func(path string) result.Account
	build = func(path string) result.Account {
		_, name := split(path)
		account := result.Account{Name: cmp.Or(name, "total"), Bytes: totals[path], Peak: s.peaks[path], Threads: threads[path]}
		if _, undivided := s.last.Bytes[path]; undivided {
			return account
		}
		for _, child := range children[path] {
			account.Children = append(account.Children, build(child))
		}
		slices.SortFunc(account.Children, func(a, b result.Account) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name))
		})
		return account
	}
	return build("")
}

// Lines draws the whole tree, with the limit.
func Lines(ledger *result.Ledger) []string {
	size := func(bytes int64) string { return metric.Bytes.Format(float64(bytes)) }
	lines := []string{fmt.Sprintf("%10s %10s", "last", "peak")}
	var draw func(account result.Account, depth int)
	draw = func(account result.Account, depth int) {
		line := fmt.Sprintf("%10s %10s  %s%s", size(account.Bytes), size(account.Peak), strings.Repeat("  ", depth), account.Name)
		if depth == 0 && ledger.Limit > 0 {
			line += fmt.Sprintf(" (%s), of a limit of %s", ledger.Source, size(ledger.Limit))
		} else if depth == 0 {
			line += " (" + ledger.Source + ")"
		}
		if len(account.Threads) > 0 {
			line += ", shared by " + strings.Join(account.Threads, ", ")
		}
		lines = append(lines, line)
		for _, child := range account.Children {
			draw(child, depth+1)
		}
	}
	draw(ledger.Tree, 0)
	return lines
}

// DescribeGrowth says how a replica's memory grew.
func DescribeGrowth(name string, growth *result.Growth) string {
	return fmt.Sprintf("the memory of %s grew all through the measurement, by %s a minute, most of it in %s",
		name, metric.Bytes.Format(60*growth.BytesPerSecond), growth.Account)
}
