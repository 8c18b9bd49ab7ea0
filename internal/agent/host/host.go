// Package host is the real process and machine that an agent runs on. Importing
// it adds handlers to http.DefaultServeMux, so only a main package may.
package host

import (
	"math"
	"syscall"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/gomem"
)

// Process is the agent.Host of an agent that has its process to itself.
type Process struct{}

// Opened reports the role's memory from now on, and tunes the collector to its budget.
func (Process) Opened(limit int64, uses func() []budget.Use) {
	gomem.ReportBudget(uses)
	keepHeadroom(limit)
}

// FileLimit is the soft limit, which Go has raised to the hard one.
func (Process) FileLimit() uint64 {
	limit := syscall.Rlimit{Cur: math.MaxUint64}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // without one, connecting will tell
	return limit.Cur
}
