package host

import "testing"

func TestOnlyASmallHeapIsGivenHeadroom(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		headroom, live uint64
		want           int
	}{{32 * mib, 0, 800}, {32 * mib, 8 * mib, 400}, {32 * mib, 500 * mib, 100}, {mib, 2 * mib, 100}} {
		if got := gcPercent(c.headroom, c.live); got != c.want {
			t.Errorf("with %d B of headroom over %d B live: %d%%, want %d%%", c.headroom, c.live, got, c.want)
		}
	}
}
