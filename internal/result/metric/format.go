package metric

import (
	"math"
	"strconv"
	"strings"
)

// Format writes a value of this unit for people.
func (u Unit) Format(value float64) string {
	switch u {
	case PerSecond:
		return significant(value) + "/s"
	case BytesPerSecond:
		return Bytes.Format(value) + "/s"
	case Seconds:
		if value == 0 {
			return "0 s"
		}
		return scaled(value*1e9, 1000, "ns", "µs", "ms", "s")
	case Bytes:
		return scaled(value, 1024, "B", "KiB", "MiB", "GiB", "TiB")
	case Ratio:
		return significant(value*100) + "%"
	case Cores:
		return strconv.FormatFloat(value, 'f', 2, 64) + " cores"
	}
	return significant(value)
}

// Integer writes n with thousands separators.
func Integer(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func scaled(value, step float64, units ...string) string {
	for len(units) > 1 && math.Abs(value) >= step-0.5 {
		value, units = value/step, units[1:]
	}
	return significant(value) + " " + units[0]
}

// significant keeps three digits, and every digit before the point.
func significant(value float64) string {
	if math.Abs(value) >= 99.95 && math.Abs(value) < 1e18 {
		return Integer(int64(math.Round(value)))
	}
	if size := math.Abs(value); size >= 1e-9 && size < 1e-4 { // where 'g' would write an exponent
		return strings.TrimRight(strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(size))), 64), "0")
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
