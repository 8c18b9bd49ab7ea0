package scrape

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/format/promtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/resulttest"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

// counted is a counter that is scraped each second for twelve.
func counted(value func(seconds float64) float64) []*track {
	t := &track{series: seriesOf("c", &scenario.Metrics{Series: map[string]scenario.Series{"x": {Select: "c_total"}}})[0]}
	var before time.Time
	for second := range 13 {
		page := promtext.Page{Samples: map[string][]promtext.Sample{"c_total": {{Value: value(float64(second))}}}}
		t.add(scrape{Page: page, at: resulttest.At(float64(second)), tried: before, succeeded: before})
		before = resulttest.At(float64(second))
	}
	return []*track{t}
}

func TestASteadyRateIsExactWhereverTheWindowsEdgesFall(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		from, to := rapid.Float64Range(0, 3).Draw(t, "from"), rapid.Float64Range(8, 12).Draw(t, "to")
		window := &result.Window{From: resulttest.At(from), To: resulttest.At(to)}
		for name, value := range map[string]func(float64) float64{
			"time":     func(s float64) float64 { return 100 * s },
			"messages": func(s float64) float64 { return 100 * min(max(s, from), to) },
		} {
			if got, _, err := figure(counted(value), window, 0); err != nil || math.Abs(got-100) > 0.01 {
				t.Fatalf("a counter of %s grew by %v a second: %v", name, got, err)
			}
		}
	})
}

func TestARateInAPairIsOverItsOwnTurns(t *testing.T) {
	everyOtherSecond := func(s float64) float64 { return 100 * math.Ceil(s/2) }
	window := &result.Window{From: resulttest.At(0), To: resulttest.At(12)}
	if got, _, err := figure(counted(everyOtherSecond), window, 6*time.Second); got != 100 || err != nil {
		t.Error(got, err)
	}
}
