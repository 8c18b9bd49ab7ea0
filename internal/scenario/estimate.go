package scenario

import (
	"errors"
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// What one of each thing takes at the least. They are set low on purpose: a
// run is refused only when it cannot fit, not when it might not.
const (
	agentBytes        = 16 << 20
	deviceBytes       = 4        // on the gateway, and in each application
	connectionBytes   = 32 << 10 // on each side
	partitionBytes    = 32 << 10 // on the broker
	subscriptionBytes = 4 << 10  // for each application of each partition, on each side
	// surelyWritten is the bytes a second that count towards a refusal. A broker may not reach a higher rate.
	surelyWritten = 10 << 20
)

// Storage is how a broker holds a run's messages, as its driver tells from the settings.
// The zero value is a broker that keeps a message on disk, as it is, until it is consumed.
type Storage struct {
	InMemory   bool
	Compressed bool
	// Keeper names a broker that also keeps what was consumed, and RetentionFix says how to limit that.
	Keeper, RetentionFix string
	// CacheTime is how long it must be idle before it reads from its files again, where that is known.
	CacheTime Duration
}

// Needs is the least that a run takes, summed over everything that perfrun starts.
type Needs struct {
	MemoryBytes int64
	DiskBytes   int64
	KeptBytes   int64 // at the end, if the broker keeps every message and reaches the rate
	Connections int64
	Partitions  int64  // over all topics
	Text        string // the same for people, with what it comes from

	storage Storage
}

// Estimate works out a lower bound from the workload. A broker that is already running is not counted.
func (s *Scenario) Estimate(storage Storage) Needs {
	w := &s.Workload
	applications := float64(w.Applications)
	connections := float64(w.Gateways) + applications*float64(w.Consumers)
	partitions := float64(w.Topics) * float64(max(w.Partitions, 1))
	shared := connections*connectionBytes + partitions*applications*subscriptionBytes

	agents := float64(len(s.Replicas(Gateways)) + len(s.Replicas(Applications)))
	memory := agents*agentBytes + float64(w.Devices)*(1+applications)*deviceBytes + shared
	var disk, backlog, kept float64
	if s.OwnsBroker() {
		copies := float64(max(w.Replication, 1))
		memory += shared + partitions*copies*partitionBytes
		backlog = float64(w.Backlog) * copies
		if storage.Compressed {
			backlog *= w.PayloadRandom
		}
		if storage.InMemory {
			memory += backlog
		} else {
			disk = backlog
		}
		if w.Audited() {
			storage.Keeper, storage.RetentionFix = "the broker", "set workload.audit: false"
		}
		if storage.Keeper != "" {
			asked, sure := w.written()
			if storage.Compressed {
				asked, sure = asked*w.PayloadRandom, sure*w.PayloadRandom
			}
			if kept = backlog + asked*copies; storage.InMemory {
				memory += sure * copies
			} else {
				disk += sure * copies
			}
		}
	}

	needs := Needs{MemoryBytes: clamp(memory), DiskBytes: clamp(disk), KeptBytes: clamp(kept), Connections: clamp(connections), Partitions: clamp(partitions), storage: storage}
	needs.Text = "at least " + metric.Bytes.Format(memory) + " of memory"
	if disk > 0 {
		needs.Text += " and " + metric.Bytes.Format(disk) + " of disk"
	}
	needs.Text += fmt.Sprintf(" (partitions: %s, connections: %s, devices: %s, applications: %s", metric.Integer(needs.Partitions),
		metric.Integer(needs.Connections), metric.Integer(int64(w.Devices)), metric.Integer(int64(w.Applications)))
	if backlog > 0 {
		needs.Text += ", backlog: " + metric.Bytes.Format(backlog)
	}
	if kept > backlog {
		needs.Text += ", kept by " + storage.Keeper + ": " + metric.Bytes.Format(kept)
	}
	needs.Text += ")"
	return needs
}

// written is the bytes that the set rates ask for, and those that any broker would take.
func (w *Workload) written() (asked, sure float64) {
	add := func(rate, seconds float64) {
		bytes := rate * w.Payload.Mean()
		asked, sure = asked+seconds*bytes, sure+seconds*min(bytes, surelyWritten)
	}
	if curve := w.Shape.Curve(); curve != nil {
		add(curve.Opening(), w.Warmup.Std().Seconds())
		for _, p := range curve {
			add((p.From+p.To)/2, p.Length.Seconds())
		}
	}
	for i, rate := range w.Rate.PerSecond {
		seconds := w.Duration.Std().Seconds()
		if w.Messages > 0 {
			seconds = float64(w.Messages) / rate
		}
		if i == 0 {
			seconds += w.Warmup.Std().Seconds()
		}
		add(rate, seconds)
	}
	return asked, sure
}

// Warning is for a run that is admitted but would fill the disk at its full rate, or "".
func (n Needs) Warning(diskBytes int64) string {
	if diskBytes <= 0 || n.storage.InMemory || n.KeptBytes <= diskBytes {
		return ""
	}
	return fmt.Sprintf("at the rate asked for %s would keep %s, and there is %s of free disk: lower workload.duration, or %s",
		n.storage.Keeper, metric.Bytes.Format(float64(n.KeptBytes)), metric.Bytes.Format(float64(diskBytes)), n.storage.RetentionFix)
}

func clamp(amount float64) int64 { return int64(min(amount, 1<<62)) }

// Check refuses a run that cannot fit in a machine's memory and free disk. Zero means not known.
func (n Needs) Check(memoryBytes, diskBytes int64) error {
	var has, lower []string
	if memoryBytes > 0 && n.MemoryBytes > memoryBytes {
		has = append(has, metric.Bytes.Format(float64(memoryBytes))+" of memory")
		lower = append(lower, "topics", "partitions", "gateways", "devices", "consumers")
		if n.storage.InMemory && n.KeptBytes > 0 {
			lower = append(lower, "duration")
		}
	}
	if diskBytes > 0 && n.DiskBytes > diskBytes {
		has = append(has, metric.Bytes.Format(float64(diskBytes))+" of free disk")
		lower = append(lower, "backlog", "duration")
	}
	if len(has) == 0 {
		return nil
	}
	return errors.New("the workload is too large for this machine: by estimate it needs " + n.Text + ", and there is " + strings.Join(has, " and ") +
		"; use a larger machine, or lower workload." + strings.Join(lower, ", ") + " with --set")
}
