package load

import (
	"sync"

	"github.com/perfrun/perfrun/internal/scenario"
)

// trend fits a line to latency against intended time, by least squares.
type trend struct {
	origin                         int64 // keeps the sums small enough to be precise
	count, x, y, xSquared, xTimesY float64
}

func (t *trend) add(intended, latency, messages int64) {
	if t.count == 0 {
		t.origin = intended
	}
	n, x, y := float64(messages), float64(intended-t.origin), float64(latency)
	t.count, t.x, t.y = t.count+n, t.x+n*x, t.y+n*y
	t.xSquared, t.xTimesY = t.xSquared+n*x*x, t.xTimesY+n*x*y
}

// slope is 0 unless messages had different intended times.
func (t *trend) slope() float64 {
	spread := t.count*t.xSquared - t.x*t.x
	if spread <= 0 {
		return 0
	}
	return (t.count*t.xTimesY - t.x*t.y) / spread
}

// answerTrend follows the time to the acknowledgement over one stage. Its methods do nothing on nil.
type answerTrend struct {
	sync.Mutex
	trend
}

// newAnswerTrend is nil except for requests, whose queue no application may see.
func newAnswerTrend(w scenario.Workload) *answerTrend {
	if w.Driver != scenario.HTTPDriver {
		return nil
	}
	return &answerTrend{}
}

func (a *answerTrend) note(intended, now int64) {
	if a != nil {
		a.Lock()
		a.add(intended, now-intended, 1)
		a.Unlock()
	}
}

// take gives the slope, and starts anew.
func (a *answerTrend) take() (slope float64) {
	if a != nil {
		a.Lock()
		slope, a.trend = a.slope(), trend{}
		a.Unlock()
	}
	return slope
}
