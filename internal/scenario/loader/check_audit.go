package loader

import (
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// checkAudit turns the audit on for a disk fault, and refuses it where no message is known to be stored.
func (l *loader) checkAudit(s *scenario.Scenario) {
	w, how := &s.Workload, "leave out workload.audit"
	if w.HasEndpoints() || !w.Receives() {
		if w.Audited() {
			l.Conflict(scenario.InWorkload("audit", "send", "receive"), "an audit needs topics of perfrun's own, whose retention it lifts; %s", how)
			return
		}
	} else if len(l.mistakes) == 0 && s.HasDiskFault() {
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
	if w.Audited() && len(l.mistakes) == 0 {
		l.checkRoomToKeep(s)
	}
	for i, t := range s.Thresholds {
		if !w.Audited() && slices.Contains([]string{"delivery.lostFromStorage", "delivery.damagedInStorage"}, t.Metric) {
			l.Warn(itemPath("thresholds", i), "only workload.audit: true measures %s, and a threshold with no data fails", t.Metric)
		}
	}
}

// checkRoomToKeep warns of a disk of a fixed size that one copy of the messages would fill.
func (l *loader) checkRoomToKeep(s *scenario.Scenario) {
	storage := l.settings.Estimate(s)
	kept := s.Estimate(storage).KeptBytes / int64(max(s.Workload.Replication, 1))
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		if room := s.OwnDisksSize(name); room > 0 && kept > room && !storage.InMemory {
			l.Warn("components."+name+".volumes", "the audit makes the broker keep all %s of the run, and %s has %s of disk; raise the volume's size, or lower workload.duration",
				metric.Bytes.Format(float64(kept)), name, metric.Bytes.Format(float64(room)))
		}
	}
}
