package promtext

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/prometheus/common/expfmt"
)

// Page is a parsed excerpt.
type Page struct {
	Samples map[string][]Sample // by the name on their line, so that a_bucket and a_count are apart
	Types   map[string]string
}

// Sample is one line.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Parse reads the excerpt's lines.
func (e Excerpt) Parse() (Page, error) {
	families, err := new(expfmt.TextParser).TextToMetricFamilies(bytes.NewReader(e.Lines))
	if bad, ok := errors.AsType[expfmt.ParseError](err); ok {
		lines := bytes.Split(e.Lines, []byte("\n"))
		return Page{}, fmt.Errorf("a line of %s is not Prometheus text: %.200s", nameOf(lines[min(max(bad.Line, 1), len(lines))-1]), bad.Msg)
	} else if err != nil {
		return Page{}, err
	}
	page := Page{Samples: map[string][]Sample{}, Types: e.Types}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			sample := Sample{Labels: map[string]string{}, Value: m.GetUntyped().GetValue()}
			for _, label := range m.GetLabel() {
				sample.Labels[label.GetName()] = label.GetValue()
			}
			page.Samples[name] = append(page.Samples[name], sample)
		}
	}
	return page, nil
}
