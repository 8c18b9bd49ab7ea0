package report

import (
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result"
)

func TestALossIsSetBesideTheFaultThatEndedIt(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(n, 0) }
	faults := []result.Fault{
		{Action: "kill", At: second(2), Ended: second(3)}, {Action: "powerCut", At: second(13), Ended: second(15)},
		{Action: "fillDisk", At: second(20), Ended: second(25)}, {Action: "stop", At: second(30)},
	}
	for period, want := range map[[2]int64]string{{0, 14}: "powerCut", {0, 1}: "kill", {21, 25}: "fillDisk", {40, 41}: "none"} {
		got := "none"
		if f := faultAtEndOf(result.LostPeriod{From: second(period[0]), To: second(period[1])}, faults); f != nil {
			got = f.Action
		}
		if got != want {
			t.Errorf("for %v: %s, want %s", period, got, want)
		}
	}
}
