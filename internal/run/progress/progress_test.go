package progress

import "testing"

func TestANarrowLineLosesWholeFigures(t *testing.T) {
	const line = "measure 3s  out 5,000/s  backlog 12,345"
	for width, want := range map[int]string{80: line, 36: "measure 3s  out 5,000/s", 18: "measure 3s", 4: "meas", 0: ""} {
		if got := fit(line, width); got != want {
			t.Errorf("in %d columns: %q, want %q", width, got, want)
		}
	}
}
