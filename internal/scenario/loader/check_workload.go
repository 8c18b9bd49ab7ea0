package loader

import (
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

const maxPayload = 1 << 30

func (l *loader) checkWorkload(s *scenario.Scenario) {
	w := &s.Workload
	l.checkConnection(s)
	l.checkPayload(w)
	l.checkShape(w)
	l.checkLength(w)
	l.checkKeys(s)
	l.checkProcessing(s)
	l.checkDriver(s)
	l.checkEndpoints(s)
	if w.Devices < w.Gateways {
		l.Conflict(scenario.InWorkload("devices", "gateways"), "%d devices cannot keep %d gateways busy, since a device sends through one; raise devices or lower gateways", w.Devices, w.Gateways)
	}
	if w.Devices < w.Topics {
		l.Warn("workload.topics", "%d devices use only as many of the %d topics", w.Devices, w.Topics)
	}
	agents := s.Components[scenario.Gateways].Replicas
	if agents > w.Gateways {
		l.Conflict([]string{"components.gateways.replicas", "workload.gateways"}, "%d agents cannot share %d gateways; raise workload.gateways or lower replicas", agents, w.Gateways)
	}
	if agents > w.InFlight {
		l.Conflict([]string{"workload.inFlight", "components.gateways.replicas"}, "%d messages in flight leave some of the %d gateway agents none", w.InFlight, agents)
	}
	if agents := s.Components[scenario.Applications].Replicas; agents > w.Applications {
		l.Conflict([]string{"components.applications.replicas", "workload.applications"},
			"%d agents cannot share %d applications, since an application never spans agents; raise workload.applications or lower replicas", agents, w.Applications)
	}
}

func (l *loader) checkPayload(w *scenario.Workload) {
	if len(w.Payload) == 0 || len(w.Payload) > 1000 {
		l.Refuse("workload.payload", "takes a size, or a list of 1 to 1,000 sizes")
	}
	for i, part := range w.Payload {
		path := itemPath("workload.payload", i)
		if len(w.Payload) == 1 && !l.Unknown(path+".size") {
			path = "workload.payload"
		}
		switch {
		case l.Unknown(itemPath("workload.payload", i)+".size") || l.Unknown(itemPath("workload.payload", i)+".weight"):
		case part.Size < scenario.MinPayload:
			l.Refuse(path, "%d B is below the %d B header that every message carries; use %[2]dB or more", part.Size, scenario.MinPayload)
		case part.Size > maxPayload:
			l.Refuse(path, "%s is above the largest message, 1 GiB", metric.Bytes.Format(float64(part.Size)))
		case part.Weight == 0:
			l.Refuse(path, "a weight must be above 0")
		}
	}
	if w.PayloadFile != nil && w.PayloadFile.Content == "" {
		l.Refuse("workload.payloadFile", "is empty")
	}
}

func (l *loader) checkLength(w *scenario.Workload) {
	searching := w.Rate.Mode == scenario.RateFind || w.Rate.Mode == scenario.RateSteps
	switch {
	case w.Duration > 0 && w.Messages > 0:
		l.Conflict(scenario.InWorkload("messages", "duration"), "duration and messages both say how long to measure; keep one")
	case w.Messages > 0 && w.Rate.Mode == scenario.RateFind:
		l.Conflict(scenario.InWorkload("messages", "rate"), "rate: find holds each rate for a time; set duration in place of messages")
	}
	if w.Duration > 0 && len(w.Rate.PerSecond) > 0 && w.Rate.PerSecond[0]*w.Duration.Std().Seconds() < 1 {
		l.Conflict(scenario.InWorkload("rate", "duration"), "%v a second for %v is less than one message", w.Rate.PerSecond[0], w.Duration)
	}
	if w.Backlog > 0 && searching {
		l.Conflict(scenario.InWorkload("backlog", "rate"), "a backlog is built at one fixed rate or at max, not with find or steps")
	}
}

// checkDriver lets the driver check its settings, and puts them in the workload.
func (l *loader) checkDriver(s *scenario.Scenario) {
	w := &s.Workload
	if l.settings != nil {
		l.settings.Validate(l, s)
		w.Settings = scenario.SettingsOf(l.settings)
	}
	refused := slices.ContainsFunc(l.mistakes, func(m Finding) bool { return m.Path == "workload.replication" })
	if servers := s.Servers(); s.OwnsBroker() && w.Replication > servers && !refused {
		l.Conflict([]string{"workload.replication", "components.broker.replicas"}, "%d copies need as many servers, and the scenario starts %d", w.Replication, servers)
	}
}
