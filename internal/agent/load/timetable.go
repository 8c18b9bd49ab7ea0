package load

import (
	"math"
	"math/rand/v2"

	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/scenario"
)

// never is when the message after a gateway's last is due.
const never = math.MaxInt64

// Each kind of draw has its own streams of the run's seed.
const (
	arrivalDraws = (iota + 1) << 56
	quotaDraws
	processingDraws
)

func newRandom(seed, kind uint64, first, second uint32) *rand.Rand {
	return rand.New(rand.NewPCG(seed^kind, uint64(first)<<32|uint64(second))) //nolint:gosec // It has to repeat.
}

// portion is a gateway's part of all messages under skewed keys. The portions lie end to end from 0 to 1.
type portion struct{ from, to float64 }

func (p portion) size() float64 { return p.to - p.from }

// of is its part of a count. With one offset from 0 up to 1, the parts add up exactly,
// and a gateway that is owed a tenth of a message gets one in a tenth of the stages.
func (p portion) of(count int64, offset float64) int64 {
	upTo := func(share float64) int64 { return min(int64(float64(count)*share+offset), count) }
	return upTo(p.to) - upTo(p.from)
}

// portions gives those of all gateways, or nil if the devices send in turn.
func portions(layout message.Layout) []portion {
	if layout.Skew == nil {
		return nil
	}
	all, sum := make([]portion, layout.Gateways), 0.0
	for id := range all {
		picker := layout.Picker(uint32(id))
		all[id] = portion{sum, sum + picker.Weight()}
		sum = all[id].to
	}
	for id, p := range all {
		all[id] = portion{p.from / sum, p.to / sum}
	}
	return all
}

// timetable steps through one gateway's messages of a stage that is not one even stream. It places
// each at a count of the whole stage's messages, and the curve turns that into a time.
type timetable struct {
	at          int64 // when the next is due
	next, quota int64

	start int64
	curve scenario.Curve

	first, step float64 // of even arrivals

	// Poisson arrivals of a known number are uniform draws in order, each over what the last has left.
	random      *rand.Rand
	whole, left float64
}

// newTimetable gives the same one each time for the same sender.
func (g *Gateways) newTimetable(s *sender) *timetable {
	run := s.run
	t := &timetable{next: -1, quota: s.quota, start: run.start, curve: run.curve, first: float64(s.id), step: float64(run.gateways)}
	t.whole, t.left = run.curve.Messages(), run.curve.Messages()
	if g.config.Workload.Arrivals == scenario.Poisson {
		t.random = newRandom(g.config.Seed, arrivalDraws, run.serial, s.id)
	} else if g.layout.Skew != nil {
		t.step = t.whole / float64(max(s.quota, 1))
		t.first = t.step * stagger(s.id)
	}
	t.advance()
	return t
}

// stagger spreads the gateways from 0 up to 1, so that those of one weight do not send at once.
func stagger(gateway uint32) float64 {
	_, fraction := math.Modf(float64(gateway) * math.Phi)
	return fraction
}

func (t *timetable) advance() {
	switch t.next++; {
	case t.next >= t.quota:
		t.at = never
	case t.random != nil:
		t.left *= math.Exp(-t.random.ExpFloat64() / float64(t.quota-t.next))
		t.at = t.start + int64(t.curve.Time(t.whole-t.left))
	default:
		t.at = t.start + int64(t.curve.Time(t.first+float64(t.next)*t.step))
	}
}
