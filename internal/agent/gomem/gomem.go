// Package gomem lets a perfrun process say where its memory is, without stopping the world.
package gomem

import (
	"encoding/json"
	"net/http"
	"runtime/metrics"
	"strings"
	"sync/atomic"

	"github.com/perfrun/perfrun/internal/agent/budget"
)

// Path is where agents and the built-in NATS answer with a Report.
const Path = "/debug/perfrun-memory"

// Headroom is the garbage that an agent may let gather, however little of its heap is live.
const Headroom = 32 << 20

const classPrefix = "/memory/classes/"

// Report is the runtime's memory classes, such as heap/objects, and an agent's budget.
type Report struct {
	Classes map[string]int64
	Budget  []budget.Use
}

var budgetUses atomic.Pointer[func() []budget.Use]

// ReportBudget adds a budget's consumers to every later Report.
func ReportBudget(uses func() []budget.Use) { budgetUses.Store(&uses) }

// Serve answers with a Report.
func Serve(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(read()) }

func read() Report {
	var samples []metrics.Sample
	for _, description := range metrics.All() {
		if strings.HasPrefix(description.Name, classPrefix) {
			samples = append(samples, metrics.Sample{Name: description.Name})
		}
	}
	metrics.Read(samples)
	report := Report{Classes: map[string]int64{}}
	for _, sample := range samples {
		report.Classes[strings.TrimSuffix(strings.TrimPrefix(sample.Name, classPrefix), ":bytes")] = int64(sample.Value.Uint64())
	}
	if uses := budgetUses.Load(); uses != nil {
		report.Budget = (*uses)()
	}
	return report
}
