package plan

import (
	"math"
	"time"

	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/scenario"
)

const (
	// shortTurn is short beside the changes of a shared machine's speed, so both sides of a pair meet the same ones.
	shortTurn = 20 * time.Millisecond
	// flatOutTurn lets the clients fill their windows.
	flatOutTurn = 100 * time.Millisecond
	// limitedTurn is ten of the periods over which a CPU limit is enforced. A short turn could use the quota of two.
	limitedTurn = time.Second
	// fewestMessages keeps a turn's first message, which finds everything cold, rare.
	fewestMessages = 40
	// mostTurns bounds what the launcher keeps of a long run.
	mostTurns = 5000
	// countedTurns divides a count of messages that is sent flat out, whose length is unknown.
	countedTurns = 20
)

// Unpairable says why a scenario's load cannot be sent in turns, and is empty if it can.
func Unpairable(s *scenario.Scenario) string {
	switch w := s.Workload; {
	case !s.OwnsBroker():
		return "perfrun does not start the broker"
	case s.HasTimedFault():
		return "the scenario has faults"
	case w.Rate.Mode == scenario.RateFind || len(w.Rate.PerSecond) > 1:
		return "the scenario has more than one rate"
	case w.Rate.Mode == scenario.RateShape:
		return "the scenario's rate has a shape"
	case w.Processing.Slowest() > 0:
		return "the consumers' queues would empty between turns"
	case w.Backlog > 0:
		return "the scenario has a backlog"
	}
	return ""
}

// TurnLength is how long, at least, one side of a pair is loaded at a time. It is the longest that any of the scenarios needs.
func TurnLength(scenarios ...*scenario.Scenario) time.Duration {
	turn := shortTurn
	for _, s := range scenarios {
		w, rate := s.Workload, firstRate(s.Workload)
		for _, c := range s.Components {
			if c.Resources.CPUs > 0 {
				turn = max(turn, limitedTurn)
			}
		}
		turn = max(turn, (w.Warmup.Std()+stageOf(w, rate).Length())/mostTurns)
		if rate == 0 {
			turn = max(turn, flatOutTurn)
		} else {
			turn = max(turn, timeOf(max(fewestMessages, int64(w.Gateways)), rate))
		}
	}
	return turn
}

func timeOf(messages int64, rate float64) time.Duration {
	return load.Stage{Rate: rate, Messages: messages}.Length()
}

// nextTurn takes one turn off the front of a stage. What would be left of less than a turn goes with it.
// Every stage begins at the first gateway, so a turn has as many messages for each.
func nextTurn(whole load.Stage, length time.Duration, w scenario.Workload) (turn, rest load.Stage) {
	rounded := func(messages float64) int64 {
		return int64(math.Ceil(messages/float64(w.Gateways))) * int64(w.Gateways)
	}
	turn, rest = load.Stage{Rate: whole.Rate}, whole
	switch {
	case whole.Messages > 0 && whole.Rate == 0:
		turn.Messages = rounded(float64(w.Messages) / countedTurns)
	case whole.Messages > 0:
		turn.Messages = rounded(whole.Rate * length.Seconds())
	case whole.Rate > 0:
		turn.Duration = timeOf(rounded(whole.Rate*length.Seconds()), whole.Rate)
	default:
		turn.Duration = length
	}
	rest.Messages, rest.Duration = whole.Messages-turn.Messages, whole.Duration-turn.Duration
	if rest.Messages < turn.Messages || rest.Duration < turn.Duration {
		return whole, load.Stage{}
	}
	return turn, rest
}
