package verdict

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// blameRestarts fails the run for each replica that died, however well it came back.
func (f *Findings) blameRestarts(e Evidence) {
	for _, fault := range e.Faults {
		if !fault.Unplanned {
			continue
		}
		message := fault.Exit
		if e.Window != nil {
			message += "; that was " + e.when(fault.At.UnixNano())
		}
		if fault.Ended.IsZero() {
			message += "; it was not ready again before its next exit or the end of the run"
		} else {
			message += "; it was ready again after " + metric.Seconds.Format(fault.Ended.Sub(fault.At).Seconds())
		}
		if len(e.History.polls) > 0 {
			message += fmt.Sprintf(", and %s followed", termtext.Count(int(e.History.duplicatesAfter(fault, e.Faults)), "duplicate"))
		}
		f.Problems = append(f.Problems, result.Problem{Kind: result.KindRestart, Component: fault.Replica, Since: fault.At, Message: message, LastLines: fault.LastLines})
	}
}
