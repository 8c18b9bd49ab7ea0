package flame

import "github.com/perfrun/perfrun/internal/result/metric"

// Format writes a value in the Unit of a Table or of Moves.
func Format(v float64, unit string) string {
	switch unit {
	case "bytes":
		return metric.Bytes.Format(v)
	case "nanoseconds":
		return metric.Seconds.Format(v / 1e9)
	}
	return metric.Count.Format(v)
}
