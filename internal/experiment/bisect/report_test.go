package bisect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/compare"
)

func TestOnlyAnIntervalShowsThatOtherCommitsAreToBlameToo(t *testing.T) {
	r := Report{FirstBad: new("abc"), Steps: []Step{{Metric: &compare.Metric{Change: 40}}}}
	for m, partly := range map[*compare.Metric]bool{
		{Change: 25, Overwhelming: true}:                                           false,
		{Change: 25, Tested: true, Interval: &compare.Interval{Low: 24, High: 26}}: true,
		{Change: 39, Tested: true, Interval: &compare.Interval{Low: 37, High: 41}}: false,
	} {
		if text := fmt.Sprint(r.conclusion(Step{Metric: m})); strings.Contains(text, "Other commits") != partly {
			t.Errorf("%+v: %s", m, text)
		}
	}
}
