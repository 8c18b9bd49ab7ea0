package scrape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/format/promtext"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/selector"
)

// kind is how samples become a figure.
type kind int

const (
	level          kind = iota // a gauge, or a summary's quantile
	rate                       // of a counter
	mean                       // of a histogram's or summary's observations
	quantile                   // of a histogram
	periodQuantile             // of Pulsar's buckets
)

// series is one entry of a component's metrics.series.
type series struct {
	scenario.Series
	selector selector.Selector
	metric   string // scraped.COMPONENT.NAME
	path     string // in the scenario
}

func seriesOf(component string, m *scenario.Metrics) (all []series) {
	for _, name := range slices.Sorted(maps.Keys(m.Series)) {
		s := series{Series: m.Series[name], metric: "scraped." + component + "." + name, path: "components." + component + ".metrics.series." + name}
		s.selector, _ = selector.Parse(s.Select) // the loader reports a bad one
		if s.Quantile > 0 || s.Type == scenario.Histogram {
			s.selector.Name = strings.TrimSuffix(s.selector.Name, "_bucket")
		}
		all = append(all, s)
	}
	return all
}

// typeOn is the series' type, as the scenario, the page or the name tells it.
func (s series) typeOn(page promtext.Page) string {
	name := s.selector.Name
	for _, suffix := range []string{"_count", "_sum", "_bucket"} {
		family, cut := strings.CutSuffix(name, suffix)
		if declared := page.Types[family]; cut && (declared == scenario.Histogram || declared == scenario.Summary) {
			return cmp.Or(s.Type, scenario.Counter)
		}
	}
	switch declared := page.Types[name]; {
	case s.Type != "":
		return s.Type
	case s.selector.Mentions("quantile"):
		return scenario.Gauge
	case declared == scenario.Counter || declared == scenario.Histogram || declared == scenario.Summary:
		return declared
	case s.Quantile > 0 && len(page.Samples[name+"_bucket"]) > 0:
		return scenario.Histogram
	case s.Quantile > 0:
		return scenario.Summary
	case strings.HasSuffix(name, "_total"), declared == "" && strings.HasSuffix(name, "_sum"):
		return scenario.Counter // Pulsar declares some of its totals as gauges
	}
	return scenario.Gauge
}

// kindOn tells how to read the series. On the empty page it is the best guess before a run.
func (s series) kindOn(page promtext.Page) kind {
	switch t := s.typeOn(page); {
	case t == scenario.Counter:
		return rate
	case t == scenario.PulsarBuckets:
		return periodQuantile
	case t == scenario.Gauge, t == scenario.Summary && s.Quantile > 0:
		return level
	case s.Quantile > 0:
		return quantile
	}
	return mean
}

// combine is how a level's label sets and replicas become one figure. Quantiles cannot be added up, so the worst counts.
func (s series) combine() string {
	if s.Quantile > 0 || s.selector.Mentions("quantile") {
		return cmp.Or(s.Combine, "max")
	}
	return cmp.Or(s.Combine, "sum")
}

// units has the base unit of each value of Series.Unit, and how many of those one is.
var units = map[string]struct {
	base  metric.Unit
	scale float64
}{
	"count": {metric.Count, 1}, "bytes": {metric.Bytes, 1}, "1/s": {metric.PerSecond, 1}, "bytes/s": {metric.BytesPerSecond, 1},
	"s": {metric.Seconds, 1}, "ms": {metric.Seconds, 1e-3}, "us": {metric.Seconds, 1e-6}, "ns": {metric.Seconds, 1e-9},
	"ratio": {metric.Ratio, 1}, "percent": {metric.Ratio, 0.01},
}

var (
	unitInName = map[string]string{"bytes": "bytes", "seconds": "s", "milliseconds": "ms", "ms": "ms", "microseconds": "us", "nanoseconds": "ns", "ratio": "ratio"}
	// A counter of time grows by a share of each second.
	unitOfRate = map[metric.Unit]metric.Unit{metric.Count: metric.PerSecond, metric.Bytes: metric.BytesPerSecond, metric.Seconds: metric.Ratio}
)

// pageUnit is what the page's values are in.
func (s series) pageUnit() string {
	name := strings.TrimSuffix(strings.TrimSuffix(s.selector.Name, "_total"), "_sum")
	if _, known := units[s.Unit]; known {
		return s.Unit
	}
	return cmp.Or(unitInName[name[strings.LastIndexByte(name, '_')+1:]], "count")
}

func (s series) scale() float64 { return units[s.pageUnit()].scale }

// definition's source has all that decides the figure's meaning, so that runs that differ in any of it are not compared.
func (s series) definition(k kind) metric.Definition {
	unit, what := units[s.pageUnit()].base, s.selector.String()
	q := strconv.FormatFloat(s.Quantile, 'g', -1, 64)
	switch {
	case k == rate:
		unit, what = cmp.Or(unitOfRate[unit], unit), "rate of "+what
	case k == mean:
		what = "mean of " + what
	case k != level:
		what = fmt.Sprintf("%s quantile of %s", q, what)
	case s.Quantile > 0:
		what = fmt.Sprintf("%s of the %s quantiles of %s", s.combine(), q, what)
	default:
		what = s.combine() + " of " + what
	}
	if s.scale() != 1 {
		what += ", read as " + s.pageUnit()
	}
	return metric.Definition{
		Name: s.metric, Unit: unit, Source: "the " + what, Description: cmp.Or(s.Description, "The "+what),
		HigherIsBetter: s.Better == "higher" || s.Better == "" && (unit == metric.PerSecond || unit == metric.BytesPerSecond),
	}
}

// declare gives the definitions of a scenario's series, as far as they are known without a page.
func declare(s *scenario.Scenario) (declared []metric.Definition) {
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		if c := s.Components[name]; c != nil && c.Metrics != nil {
			for _, each := range seriesOf(name, c.Metrics) {
				declared = append(declared, each.definition(each.kindOn(promtext.Page{})))
			}
		}
	}
	return declared
}
