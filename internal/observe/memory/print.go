package memory

import (
	"fmt"

	"github.com/perfrun/perfrun/internal/result"
)

// Ledgers lists a run's ledgers by replica. Having none is an error.
func Ledgers(r *result.Result) (map[string]*result.Ledger, error) {
	ledgers := map[string]*result.Ledger{}
	for _, c := range r.Components {
		if c.Memory != nil {
			ledgers[c.Name] = c.Memory
		}
	}
	if len(ledgers) == 0 {
		return nil, fmt.Errorf("the run has no memory ledger: it ended (%s) before any component was sampled", r.Status)
	}
	return ledgers, nil
}

// RunLines draws every ledger of a run.
func RunLines(r *result.Result) (lines []string) {
	for _, c := range r.Components {
		if c.Memory == nil {
			continue
		}
		if lines != nil {
			lines = append(lines, "")
		}
		lines = append(lines, c.Name)
		if c.Memory.OutOfMemory != nil {
			lines = append(lines, "Out of memory: "+DescribeOutOfMemory(c, c.Memory.OutOfMemory))
		}
		if c.Memory.Growth != nil {
			lines = append(lines, "Steady growth: "+DescribeGrowth(c.Name, c.Memory.Growth))
		}
		for _, dump := range c.Memory.HeapDumps {
			lines = append(lines, "Heap dump: "+dump)
		}
		if !c.Memory.At.IsZero() {
			lines = append(lines, Lines(c.Memory)...)
		}
	}
	return lines
}
