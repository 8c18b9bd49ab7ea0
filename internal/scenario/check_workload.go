package scenario

import (
	"time"

	"github.com/perfrun/perfrun/internal/result/metric"
)

const maxPayload = 1 << 30

func inWorkload(keys ...string) []string {
	paths := make([]string, len(keys))
	for i, key := range keys {
		paths[i] = "workload." + key
	}
	return paths
}

func (l *loader) checkWorkload(s *Scenario) {
	w := &s.Workload
	l.checkConnection(s)
	l.checkPayload(w)
	l.checkLength(w)
	l.checkDriver(s)
	if w.Devices < w.Gateways {
		l.conflict(inWorkload("devices", "gateways"), "%d devices cannot keep %d gateways busy, since a device sends through one; raise devices or lower gateways", w.Devices, w.Gateways)
	}
	if w.Devices < w.Topics {
		l.warn("workload.topics", "%d devices use only as many of the %d topics", w.Devices, w.Topics)
	}
	agents := s.Components[Gateways].Replicas
	if agents > w.Gateways {
		l.conflict([]string{"components.gateways.replicas", "workload.gateways"}, "%d agents cannot share %d gateways; raise workload.gateways or lower replicas", agents, w.Gateways)
	}
	if agents > w.InFlight {
		l.conflict([]string{"workload.inFlight", "components.gateways.replicas"}, "%d messages in flight leave some of the %d gateway agents none", w.InFlight, agents)
	}
	if agents := s.Components[Applications].Replicas; agents > w.Applications {
		l.conflict([]string{"components.applications.replicas", "workload.applications"},
			"%d agents cannot share %d applications, since an application never spans agents; raise workload.applications or lower replicas", agents, w.Applications)
	}
}

func (l *loader) checkPayload(w *Workload) {
	if len(w.Payload) == 0 || len(w.Payload) > 1000 {
		l.refuse("workload.payload", "takes a size, or a list of 1 to 1,000 sizes")
	}
	for i, part := range w.Payload {
		path := itemPath("workload.payload", i)
		if len(w.Payload) == 1 && !l.unknown(path+".size") {
			path = "workload.payload"
		}
		switch {
		case l.unknown(itemPath("workload.payload", i)+".size") || l.unknown(itemPath("workload.payload", i)+".weight"):
		case part.Size < MinPayload:
			l.refuse(path, "%d B is below the %d B header that every message carries; use %[2]dB or more", part.Size, MinPayload)
		case part.Size > maxPayload:
			l.refuse(path, "%s is above the largest message, 1 GiB", formatBytes(float64(part.Size)))
		case part.Weight == 0:
			l.refuse(path, "a weight must be above 0")
		}
	}
	if w.PayloadFile != nil && w.PayloadFile.Content == "" {
		l.refuse("workload.payloadFile", "is empty")
	}
}

func (l *loader) checkLength(w *Workload) {
	searching := w.Rate.Mode == RateFind || w.Rate.Mode == RateSteps
	switch {
	case w.Duration > 0 && w.Messages > 0:
		l.conflict(inWorkload("messages", "duration"), "duration and messages both say how long to measure; keep one")
	case w.Messages > 0 && w.Rate.Mode == RateFind:
		l.conflict(inWorkload("messages", "rate"), "rate: find holds each rate for a time; set duration in place of messages")
	}
	if w.Duration > 0 && len(w.Rate.PerSecond) > 0 && w.Rate.PerSecond[0]*w.Duration.Std().Seconds() < 1 {
		l.conflict(inWorkload("rate", "duration"), "%v a second for %v is less than one message", w.Rate.PerSecond[0], w.Duration)
	}
	if w.Backlog > 0 && searching {
		l.conflict(inWorkload("backlog", "rate"), "a backlog is built at one fixed rate or at max, not with find or steps")
	}
}

// measured is how long the measurement sends, where that is known beforehand.
func (w *Workload) measured() (time.Duration, bool) {
	var seconds float64
	switch {
	case w.Rate.Mode == RateFind:
		return 0, false
	case w.Duration > 0:
		seconds = w.Duration.Std().Seconds() * float64(max(len(w.Rate.PerSecond), 1))
	default:
		for _, perSecond := range w.Rate.PerSecond {
			seconds += float64(w.Messages) / perSecond
		}
	}
	return time.Duration(min(seconds, 1e9) * float64(time.Second)), seconds > 0
}

func (l *loader) checkDriver(s *Scenario) {
	w := &s.Workload
	switch w.Driver {
	case "nats":
		if w.Replication > 5 {
			l.refuse("workload.replication", "JetStream keeps at most 5 copies")
		}
	case "pulsar":
		if w.Pulsar.Subscription == "Exclusive" && w.Consumers > 1 {
			l.conflict(inWorkload("pulsar.subscription", "consumers"), "an Exclusive subscription admits one consumer, not %d; set consumers: 1, or use Failover or Key_Shared", w.Consumers)
		}
		l.checkHTTP("workload.pulsar.adminUrl", w.Pulsar.AdminURL)
	case "kafka":
		if w.Kafka.Idempotence && w.Kafka.Acks != "all" {
			l.conflict(inWorkload("kafka.idempotence", "kafka.acks"), "Kafka's idempotence needs acks: all")
		}
	case "mqtt":
		if w.MQTT.QoS == 0 && w.Delivery != AtMostOnce && !l.unknown("workload.mqtt.qos") {
			l.warn("workload.mqtt.qos", "QoS 0 may lose messages, which delivery: %s does not allow", w.Delivery)
		}
	}
	if servers := s.servers(); s.ownsBroker() && w.Replication > servers && w.Driver != "mqtt" {
		l.conflict([]string{"workload.replication", "components.broker.replicas"}, "%d copies need as many servers, and the scenario starts %d", w.Replication, servers)
	}
}

// servers counts the processes that could store messages.
func (s *Scenario) servers() (count Count) {
	for name, c := range s.Components {
		if !isAgent(name) && !c.Job {
			count += max(c.Replicas, 1)
		}
	}
	return count
}

func formatBytes(bytes float64) string { return metric.Bytes.Format(bytes) }
