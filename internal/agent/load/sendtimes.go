package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	// An agent's gateways share allMarks. Each has from fewestMarks to mostMarks.
	allMarks, fewestMarks, mostMarks = 1 << 16, 16, 4096
	markBytes                        = 32
	firstMarkLength                  = 10 * time.Millisecond
	// periodGap is the pause in the losses that ends one period of them.
	periodGap     = time.Second
	listedPeriods = 20
)

// Mark says that a gateway's ordinals in a range were due from First to Last.
type Mark struct {
	delivery.Range
	First, Last int64
}

// sendTimes lets an audit say when a lost message was sent. Its marks get
// longer as the run goes on, so their number is bounded. The zero value keeps none.
type sendTimes struct {
	marks  []Mark
	length int64
}

// marksOf is how many marks each of an agent's gateways keeps.
func (c Config) marksOf(gateways int64) int {
	if !c.Workload.Audited() {
		return 0
	}
	return min(max(allMarks/max(int(gateways), 1), fewestMarks), mostMarks)
}

func newSendTimes(marks int) sendTimes {
	return sendTimes{marks: make([]Mark, 0, marks), length: int64(firstMarkLength)}
}

func (s *sendTimes) add(ordinal uint64, intended int64) {
	if cap(s.marks) > 0 {
		s.addMark(Mark{delivery.Range{From: ordinal, To: ordinal + 1}, intended, intended})
	}
}

func (s *sendTimes) addMark(m Mark) {
	if n := len(s.marks); n > 0 && m.Last-s.marks[n-1].First < s.length {
		last := &s.marks[n-1]
		last.To, last.First, last.Last = m.To, min(last.First, m.First), max(last.Last, m.Last)
		return
	}
	for len(s.marks) == cap(s.marks) {
		short := s.marks
		s.marks, s.length = s.marks[:0], 2*s.length
		for _, earlier := range short {
			s.addMark(earlier)
		}
	}
	s.marks = append(s.marks, m)
}

// SendTimes gives the marks of each gateway, if the workload is audited.
func (g *Gateways) SendTimes() map[uint32][]Mark {
	all := map[uint32][]Mark{}
	for _, gw := range g.gateways {
		gw.tally.Lock()
		all[gw.id] = slices.Clone(gw.times.marks)
		gw.tally.Unlock()
	}
	return all
}

// lostPeriods says when the messages that a checker misses were due. The last period takes all that are beyond the list.
func lostPeriods(checker *delivery.Checker, times map[uint32][]Mark) (periods []result.LostPeriod) {
	var all []result.LostPeriod
	for gateway, marks := range times {
		for _, m := range marks {
			if lost := checker.MissingOf(gateway, m.Range); lost > 0 {
				all = append(all, result.LostPeriod{From: time.Unix(0, m.First).UTC(), To: time.Unix(0, m.Last).UTC(), Messages: lost})
			}
		}
	}
	slices.SortFunc(all, func(a, b result.LostPeriod) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) })
	for _, p := range all {
		n := len(periods)
		if n == 0 || n < listedPeriods && p.From.Sub(periods[n-1].To) > periodGap {
			periods = append(periods, p)
			continue
		}
		if periods[n-1].Messages += p.Messages; p.To.After(periods[n-1].To) {
			periods[n-1].To = p.To
		}
	}
	return periods
}
