// Package metric defines the figures that thresholds, reports and comparisons share, and formats them.
package metric

// Unit is a metric's base unit.
type Unit string

// The units.
const (
	PerSecond      Unit = "1/s"
	BytesPerSecond Unit = "B/s"
	Seconds        Unit = "s"
	Bytes          Unit = "B"
	Count          Unit = "count"
	Ratio          Unit = "ratio"
	Cores          Unit = "cores"
)

// Definition describes a metric.
type Definition struct {
	Name           string `json:"name"`
	Unit           Unit   `json:"unit"`
	HigherIsBetter bool   `json:"higherIsBetter"`
	Description    string `json:"description"`
	// Source says how a metric that the scenario defines is read. With another source it is another metric.
	Source string `json:"source,omitempty"`
}

func define(name string, unit Unit, higherIsBetter bool, description string) Definition {
	return Definition{Name: name, Unit: unit, HigherIsBetter: higherIsBetter, Description: description}
}

// Component ends the name of a metric that each component has.
const Component = "COMPONENT"

// Percentiles are the points of each timing that become metrics.
var Percentiles = []struct {
	Name    string
	Percent float64
}{{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"p999", 99.9}, {"p9999", 99.99}}

// All lists the built-in metrics in the order that reports show it.
var All = func() []Definition {
	all := []Definition{
		define("throughput.delivered", PerSecond, true, "First deliveries of measured messages to the slowest application, over the planned length or, if that is longer, up to its last receipt"),
		define("throughput.published", PerSecond, true, "Acknowledged measured messages, over the planned length or, if that is longer, up to the last acknowledgement"),
		define("throughput.bytes", BytesPerSecond, true, "The payload bytes of throughput.delivered"),
		define("throughput.capacity", PerSecond, true, "With rate: find, the highest rate confirmed to hold"),
	}
	all = append(all, timing("latency", "from the intended send time to the first receipt")...)
	all = append(all, timing("publish", "from the intended send time to the acknowledgement")...)
	all = append(all, timing("lag", "from the intended send time to the actual one")...)
	all = append(all, ofApplications()...)
	return append(all, []Definition{
		define("lag.share", Ratio, false, "perfrun's own part of latency.p50: the median lag of the messages that the broker did not hold back"),
		define("backlog.max", Count, false, "Most messages acknowledged but not yet received by the slowest application, sampled each second"),
		define("delivery.duplicates", Count, false, "Further deliveries of the same message"),
		define("delivery.outOfOrder", Count, false, "First deliveries after a higher sequence of the same device"),
		define("delivery.lost", Count, false, "Acknowledged and never delivered"),
		define("delivery.lostFromStorage", Count, false, "With workload.audit: acknowledged, and no sound copy was stored after the load"),
		define("delivery.damagedInStorage", Count, false, "With workload.audit: stored copies with a wrong length, checksum or key"),
		define("delivery.invalid", Count, false, "Wrong length, checksum or key, or never sent"),
		define("delivery.failed", Count, false, "Sends that the broker provably did not store"),
		define("delivery.unknown", Count, false, "Sends with no answer in time"),
		define("delivery.longestGap", Seconds, false, "Longest time that an application went without a first delivery, from the window's start up to its end"),
		define("recovery.time", Seconds, false, "Longest time from a fault until deliveries had caught up"),
		define("catchUp.time", Seconds, false, "Longest time from an application's late join until it had caught up"),
		define("catchUp.backlog", Count, false, "Most messages waiting for an application when it joined"),
		define("cpu.perMessage", Seconds, false, "CPU time of all components over the measured window, per acknowledged message"),
		define("cpu.perMessage."+Component, Seconds, false, "The same for one component"),
		define("cpu.cores."+Component, Cores, false, "Mean cores in use over the measured window"),
		define("cpu.throttled."+Component, Ratio, false, "Share of scheduler periods in which the CPU limit held it back"),
		define("syscalls.perMessage."+Component, Count, false, "System calls of the read and write families, per acknowledged message"),
		define("io.perMessage."+Component, Bytes, false, "Bytes that those calls moved, to and from sockets and files"),
		define("contextSwitches.perMessage."+Component, Count, false, "Context switches of the threads that lived to the window's end, per acknowledged message"),
		define("memory.peak."+Component, Bytes, false, "Highest sampled memory of one replica, less reclaimable page cache"),
		define("alloc.perMessage."+Component, Bytes, false, "Heap allocation per acknowledged message, from its profile"),
		define("gc.pauseMax."+Component, Seconds, false, "Longest garbage collection pause in the measured window, from its profile"),
		define("netty.chunkChurn."+Component, PerSecond, false, "Netty chunks allocated and freed a second, from its profile"),
	}...)
}()

func timing(name, span string) []Definition {
	var all []Definition
	for _, p := range Percentiles {
		all = append(all, define(name+"."+p.Name, Seconds, false, "Percentile of the time "+span))
	}
	return append(all,
		define(name+".mean", Seconds, false, "Mean time "+span),
		define(name+".max", Seconds, false, "Longest time "+span))
}

// Alike reports whether values under the two definitions can be compared.
func (d Definition) Alike(other Definition) bool {
	return d.Unit == other.Unit && d.HigherIsBetter == other.HigherIsBetter && d.Source == other.Source
}

// Better is "higher" or "lower".
func (d Definition) Better() string {
	if d.HigherIsBetter {
		return "higher"
	}
	return "lower"
}

// Scale gives the source, the unit and the direction in words.
func (d Definition) Scale() string {
	scale := "in " + string(d.Unit) + ", " + d.Better() + " is better"
	if d.Source != "" {
		return d.Source + "; " + scale
	}
	return scale
}

// Throughput names the metric of what got through. In a run that only sends requests, nothing is delivered.
func Throughput(sendsOnly bool) string {
	if sendsOnly {
		return "throughput.published"
	}
	return "throughput.delivered"
}
