package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
	"github.com/perfrun/perfrun/internal/scenario/units"
)

var thresholdForm = regexp.MustCompile(`^([\w.-]+) ?(<=|>=|==|<|>|=|≤|≥) ?([^<>=].*)$`)

// Parse reads text into t. Its error completes a sentence that starts with the text.
func (t *Threshold) Parse(text string, catalog metric.Catalog) error {
	text = strings.Join(strings.Fields(text), " ")
	match := thresholdForm.FindStringSubmatch(text)
	if match == nil {
		return errors.New(`is not a metric, one of < <= > >= ==, and a limit, such as "latency.p99 < 50ms"`)
	}
	name, op, limit := match[1], match[2], strings.TrimSpace(match[3])
	op = cmp.Or(map[string]string{"=": "==", "≤": "<=", "≥": ">="}[op], op)
	definition, _, known := catalog.Lookup(name)
	if !known {
		return fmt.Errorf("has the unknown metric %s; %s", name, suggestMetric(name, catalog))
	}
	unitless := definition.Source != "" && definition.Unit == metric.Count
	if unitless {
		definition.Unit = metric.PerSecond // a scraped figure need not be whole, and only the page tells whether it is a rate
	}
	value, err := parseLimit(limit, definition.Unit)
	if err != nil && unitless {
		return fmt.Errorf("has a limit, %s, that is not a number or a rate; for a time, a size or a share, give the series a unit", limit)
	}
	if err != nil {
		return fmt.Errorf("has a limit, %s, that %w", limit, err)
	}
	*t = Threshold{Text: text, Metric: name, Op: op, Limit: value}
	return nil
}

func suggestMetric(name string, catalog metric.Catalog) string {
	var names []string
	for _, d := range slices.Concat(metric.All, catalog) {
		names = append(names, strings.Replace(d.Name, ".N.", ".0.", 1))
		if last := strings.LastIndexByte(name, '.'); last >= 0 && strings.HasSuffix(d.Name, metric.Component) && strings.Count(name, ".") == strings.Count(d.Name, ".") {
			names = append(names, strings.TrimSuffix(d.Name, metric.Component)+name[last+1:])
		}
	}
	// People leave the family out, as in p99 or delivered.
	for _, full := range names {
		if strings.HasSuffix(full, "."+name) {
			return fmt.Sprintf("did you mean %q?", full)
		}
	}
	if near := suggest.Nearest(name, names); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "perfrun list --metrics shows them all"
}

func parseLimit(text string, unit metric.Unit) (float64, error) {
	switch unit {
	case metric.Seconds:
		span, err := units.Duration(text)
		return span.Seconds(), err
	case metric.Bytes, metric.BytesPerSecond:
		size, err := units.Size(strings.TrimSuffix(text, "/s"))
		return float64(size), err
	case metric.PerSecond:
		return units.PerSecond(text)
	case metric.Count:
		count, err := units.Count(text)
		return float64(count), err
	case metric.Cores:
		return units.Cores(text)
	}
	ratio, err := units.Number(text)
	if err == nil && ratio > 1 && !strings.HasSuffix(text, "%") {
		err = fmt.Errorf("is above 1, though the metric is a share; write %s%% for a percentage", text)
	}
	return ratio, err
}

// ParseThreshold reads a threshold that is given outside a scenario.
func ParseThreshold(text string, catalog metric.Catalog) (Threshold, error) {
	var t Threshold
	if err := t.Parse(text, catalog); err != nil {
		return t, fmt.Errorf("%q %w", text, err)
	}
	return t, nil
}

// CheckMetric refuses a name that is no metric, and suggests one that is.
func CheckMetric(name string, catalog metric.Catalog) error {
	if _, _, known := catalog.Lookup(name); !known {
		return fmt.Errorf("there is no metric %q; %s", name, suggestMetric(name, catalog))
	}
	return nil
}
