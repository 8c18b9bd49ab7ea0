package scrape

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/format/promtext"
)

// maxLabelSets is the most that one series may match on one page.
const maxLabelSets = 10_000

var errTooMany = fmt.Errorf("it matches more than %d label sets; narrow it with conditions on labels", maxLabelSets)

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// matching lists the samples of a name that meet the series' conditions.
func (s series) matching(page promtext.Page, name string) []promtext.Sample {
	return slices.DeleteFunc(slices.Clone(page.Samples[name]), func(sample promtext.Sample) bool { return !s.selector.Matches(sample.Labels) })
}

// unusable finds a value that would falsify a figure if it were left out. A gauge or a summary may be NaN while it has nothing to say.
func (s series) unusable(page promtext.Page, k kind) error {
	for _, suffix := range []string{"", "_count", "_bucket"} {
		for _, sample := range s.matching(page, s.selector.Name+suffix) {
			if math.IsInf(sample.Value, 0) && (k == rate || k == level) || math.IsNaN(sample.Value) && (k == rate || suffix != "") {
				return fmt.Errorf("%s had the value %v; leave that label set out with a condition", s.selector.Name+suffix, sample.Value)
			}
		}
	}
	return nil
}

// levels gives the value of each label set, without the NaN that a summary has while nothing is observed.
func (s series) levels(page promtext.Page) (values []float64, labelSets int) {
	for _, sample := range s.matching(page, s.selector.Name) {
		if q, err := strconv.ParseFloat(sample.Labels["quantile"], 64); s.Quantile > 0 && (err != nil || q != s.Quantile) {
			continue
		}
		if labelSets++; finite(sample.Value) {
			values = append(values, sample.Value)
		}
	}
	return values, labelSets
}

// totals gives the counts of each label set, with cumulative buckets.
func (s series) totals(page promtext.Page, k kind) map[string]counts {
	all := map[string]counts{}
	each := func(suffix string, add func(*counts, promtext.Sample)) {
		for _, sample := range s.matching(page, s.selector.Name+suffix) {
			if finite(sample.Value) {
				key := keyOf(sample.Labels, k == quantile)
				c := all[key]
				add(&c, sample)
				all[key] = c
			}
		}
	}
	addCount := func(c *counts, sample promtext.Sample) { c.count += sample.Value }
	switch k {
	case mean:
		if len(page.Samples[s.selector.Name+"_sum"]) > 0 { // it is optional, and without it the mean is not zero
			each("_count", addCount)
			each("_sum", func(c *counts, sample promtext.Sample) { c.sum += sample.Value })
		}
	case quantile:
		each("_bucket", func(c *counts, sample promtext.Sample) {
			if bound, err := strconv.ParseFloat(sample.Labels["le"], 64); err == nil && !math.IsNaN(bound) {
				c.addBucket(bound, sample.Value)
			}
		})
	default:
		each("", addCount)
	}
	return all
}

func keyOf(labels map[string]string, withoutBound bool) string {
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name != "le" || !withoutBound {
			key = strconv.AppendQuote(append(key, name...), labels[name])
		}
	}
	return string(key)
}

// period adds up Pulsar's buckets, such as NAME_le_0_5 and NAME_overflow.
func (s series) period(page promtext.Page) (c counts, labelSets int) {
	for name := range page.Samples {
		bound := math.NaN()
		if name == s.selector.Name+"_overflow" {
			bound = math.Inf(1)
		} else if text, ok := strings.CutPrefix(name, s.selector.Name+"_le_"); ok {
			if parsed, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", "."), 64); err == nil {
				bound = parsed
			}
		}
		if math.IsNaN(bound) {
			continue
		}
		samples := s.matching(page, name)
		labelSets = max(labelSets, len(samples))
		for _, sample := range samples {
			if finite(sample.Value) {
				c.addBucket(bound, max(sample.Value, 0))
			}
		}
	}
	return c, labelSets
}
