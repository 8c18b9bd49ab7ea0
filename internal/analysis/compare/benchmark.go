package compare

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
)

var (
	benchmarkUnits = map[metric.Unit]string{
		metric.PerSecond: "/s", metric.BytesPerSecond: "-B/s", metric.Seconds: "-sec", metric.Bytes: "-B",
	}
	// In the Go benchmark format, a space ends a name, and - and / have meanings.
	notInName = regexp.MustCompile(`[^\pL\pN.]`)
)

// benchmarks writes a line a run in the Go benchmark format, for benchstat -col side.
func (c *Comparison) benchmarks() []byte {
	var out bytes.Buffer
	out.WriteString(c.benchmarkNote())
	names := slices.SortedFunc(maps.Keys(c.Metrics), metric.Compare)
	unit := func(name string) string {
		return notInName.ReplaceAllString(name, "_") + benchmarkUnits[c.Metrics[name].Unit]
	}
	for _, name := range names {
		better := "lower"
		if c.Metrics[name].HigherIsBetter {
			better = "higher"
		}
		fmt.Fprintf(&out, "Unit %s better=%s\n", unit(name), better)
	}
	for _, side := range c.sides() {
		fmt.Fprintf(&out, "\nside: %s\n", side.role)
		for _, run := range side.measured {
			var values []byte
			for _, name := range names {
				if value, ok := run.Result.Metrics[name]; ok && c.Metrics[name].compares(run.Dir) {
					values = fmt.Appendf(values, " %g %s", value, unit(name))
				}
			}
			if len(values) > 0 {
				fmt.Fprintf(&out, "BenchmarkPerfrun/scenario=%s 1%s\n", notInName.ReplaceAllString(c.Scenario, "_"), values)
			}
		}
	}
	return out.Bytes()
}
