package faults

import (
	"errors"
	"sync"

	"github.com/perfrun/perfrun/internal/scenario"
)

// turns lets the faults of a run begin in their planned order, and under the rule for overlaps.
type turns struct {
	scenario *scenario.Scenario
	seed     uint64

	mu       sync.Mutex
	next     map[int]turn // by fault
	underWay map[int]turn
}

func (ts *turns) plan(s *scenario.Scenario, seed uint64) {
	ts.scenario, ts.seed, ts.next, ts.underWay = s, seed, map[int]turn{}, map[int]turn{}
	for fault := range s.Faults {
		ts.next[fault] = ts.first(fault)
	}
}

func (ts *turns) first(fault int) turn { return drawnTurn(ts.scenario, ts.seed, fault, 0) }

func (ts *turns) after(t turn) turn { return drawnTurn(ts.scenario, ts.seed, t.fault, t.number+1) }

// begin notes that a turn is under way, or returns the one that it has to wait for. It is an error if that
// one is not even planned to be over. running says whether the turn's replicas have their processes.
func (ts *turns) begin(t turn, every scenario.Duration, running bool) (waitFor *turn, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, other := range ts.underWay {
		switch {
		case !other.excludes(t):
		case !other.overBy(t.at):
			return nil, overlapError{errors.New(other.refusal(t))}
		case other.Down && other.at < t.at && running && !t.Down && t.Part != scenario.Service: // a process that is starting again can be frozen or cut off
		default:
			waitFor = &other
		}
	}
	for _, other := range ts.next {
		if other.precedes(t) {
			waitFor = &other
		}
	}
	if waitFor == nil {
		ts.underWay[t.fault] = t
		if delete(ts.next, t.fault); every > 0 {
			ts.next[t.fault] = ts.after(t)
		}
	}
	return waitFor, nil
}

// end notes that a turn has been undone.
func (ts *turns) end(t turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if !t.Forever {
		delete(ts.underWay, t.fault)
	}
}

// expect notes a fault's next turn, and cancel that it has none.
func (ts *turns) expect(t turn) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.next[t.fault] = t
}

func (ts *turns) cancel(fault int) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	delete(ts.next, fault)
}
