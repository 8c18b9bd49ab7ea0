// Package host is the real process and machine that an agent runs on. Importing
// it adds handlers to http.DefaultServeMux, so only a main package may.
package host

import (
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
