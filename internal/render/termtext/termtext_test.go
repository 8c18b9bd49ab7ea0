package termtext

import (
	"strings"
	"testing"
)

func TestWrap(t *testing.T) {
	for line, want := range map[string]string{
		"":                     "",
		"p50 550 µs":           "p50 550 µs",
		"p50 550 µs, p99 3 ms": "p50 550|µs, p99 3|ms",
		"a /very/long/path b":  "a|/very/long/path|b",
	} {
		if got := strings.Join(Wrap(line, 10), "|"); got != want || len(Wrap(line, 0)) != 1 {
			t.Errorf("%q: got %q", line, got)
		}
	}
}
