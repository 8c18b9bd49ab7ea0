package loader

import (
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
)

// checkAudit turns the audit on for a disk fault, and refuses it where no message is known to be stored.
func (l *loader) checkAudit(s *scenario.Scenario) {
	w, how := &s.Workload, "leave out workload.audit"
	if len(l.mistakes) == 0 && s.HasDiskFault() {
		how = "set workload.audit: false, since a disk fault turns the audit on"
		if w.Audit == nil {
			w.Audit = new(true)
		}
	}
	if w.Audited() && l.settings != nil {
		if setting := l.settings.Acknowledgement().DisabledBy; setting != "" {
			path, _, _ := strings.Cut(setting, ":")
			l.Conflict([]string{"workload.audit", path}, "an audit looks for what the broker acknowledged, and with %s it acknowledges nothing; change that, or %s", setting, how)
		}
	}
	for i, t := range s.Thresholds {
		if !w.Audited() && slices.Contains([]string{"delivery.lostFromStorage", "delivery.damagedInStorage"}, t.Metric) {
			l.Warn(itemPath("thresholds", i), "only workload.audit: true measures %s, and a threshold with no data fails", t.Metric)
		}
	}
}
