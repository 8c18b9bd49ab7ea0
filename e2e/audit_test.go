package e2e

import (
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

// The broker runs on with the messages in its cache, and the applications have had them all.
func TestAuditFindsEmptiedFiles(t *testing.T) {
	t.Parallel()
	r := startRun(t, brief("local", set("workload.audit=true", "workload.duration=2s",
		`faults=[{at: 1s, exec: broker, command: [sh, -c, 'for f in "$0"/data/jetstream/*/streams/*/msgs/*.blk; do : > "$f"; done', "{{root}}"]}]`)...)...).finish(1)
	r.wantCause(result.KindLostFromStorage, "lost from storage")
	d := r.Delivery
	if a := d.Audit; a.Lost == 0 || a.Read+a.Lost < d.Acknowledged || a.Read+a.Lost > d.Sent || *d.LostFromStorage != a.Lost || r.Metrics["delivery.lostFromStorage"] != float64(a.Lost) {
		t.Errorf("%+v of %d acknowledged", a, d.Acknowledged)
	}
	if periods, emptied := d.Audit.LostPeriods, r.Faults[0].Ended; len(periods) == 0 || periods[0].From.After(emptied) {
		t.Errorf("want messages from before %v lost: %+v", emptied, periods)
	}
}

func TestAuditIsQuietAfterAKill(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		r := startRun(t, brief(engine, set("workload.audit=true", "workload.duration=12s", "workload.delivery=at-least-once", "workload.sendTimeout=10s",
			"faults=[{at: 1s, kill: broker, restartAfter: 100ms}]")...)...).finish(0)
		if d := r.Delivery; d.LostFromStorage == nil || *d.LostFromStorage != 0 || d.Audit.Read < d.Acknowledged {
			t.Errorf("%+v of %d acknowledged", d.Audit, d.Acknowledged)
		}
	})
}
