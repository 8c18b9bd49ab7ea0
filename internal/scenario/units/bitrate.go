package units

import (
	"math"
	"strconv"
	"strings"
)

// bitrateFactors has no unit of bytes, and none that could be taken for one.
var bitrateFactors = map[string]float64{"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9}

// Bitrate reads bits a second: 500kbit, 20Mbit, 20 Mbit/s or 20Mbps.
func Bitrate(text string) (int64, error) {
	text = strings.TrimSuffix(tidy(text), "/s")
	if number, ok := strings.CutSuffix(text, "bps"); ok { // with a capital B, it would be bytes
		text = number + "bit"
	}
	value, err := scaled(text, "a number of bits a second with its unit, such as 500kbit, 20Mbit or 1Gbit", bitrateFactors)
	return int64(math.Round(value)), err
}

// FormatBitrate writes bits a second exactly, in the largest unit that divides them.
func FormatBitrate(bits int64) string {
	names := []string{"bit", "kbit", "Mbit", "Gbit"}
	for len(names) > 1 && bits != 0 && bits%1000 == 0 {
		bits, names = bits/1000, names[1:]
	}
	return strconv.FormatInt(bits, 10) + names[0]
}
