package flame

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Printable replaces what could break a line or command a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return '?'
		}
		return r
	}, text)
}

// Number writes v with separators, and below 100 with three significant digits.
func Number(v float64) string {
	if v < 0 {
		return "-" + Number(-v)
	}
	if v > 0 && v < 100 {
		text := strconv.FormatFloat(v, 'f', 2-int(math.Floor(math.Log10(v))), 64)
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	text := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func scaled(v, step float64, units ...string) string {
	for len(units) > 1 && math.Abs(v) >= step {
		v, units = v/step, units[1:]
	}
	return Number(v) + " " + units[0]
}

// Bytes writes a size in binary units.
func Bytes(v float64) string { return scaled(v, 1024, "B", "KiB", "MiB", "GiB", "TiB") }

// Nanoseconds writes a time span.
func Nanoseconds(v float64) string { return scaled(v, 1000, "ns", "µs", "ms", "s") }

// Format writes a value in the Unit of a Table or of Moves.
func Format(v float64, unit string) string {
	switch unit {
	case "bytes":
		return Bytes(v)
	case "nanoseconds":
		return Nanoseconds(v)
	}
	return Number(v)
}
