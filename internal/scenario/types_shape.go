package scenario

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// The values of Workload.Arrivals. A workload that names none has even ones.
const (
	Even    = "even"
	Poisson = "poisson"
)

// PerSecond is a rate, written 5000, 5k or 5k/s.
type PerSecond float64

// String is exact, since comparisons tell shapes apart by their text.
func (r PerSecond) String() string {
	if whole := int64(r); PerSecond(whole) == r {
		return metric.Integer(whole) + "/s"
	}
	return fmt.Sprintf("%g/s", float64(r))
}

// Keys says how often each device sends. The lower its number, the more often.
type Keys struct {
	Zipf  *float64 `json:"zipf,omitempty" max:"5" doc:"The nth device sends in proportion to 1/n to this power; 0 draws all devices alike"`
	Hot   float64  `json:"hot,omitempty" max:"1" doc:"In place of zipf: the fraction of the devices that are hot, which is at least one device"`
	Share float64  `json:"share,omitempty" max:"1" doc:"The share of the messages that the hot devices send"`
}

// HotDevices is how many of the devices are hot.
func (k Keys) HotDevices(devices Count) Count {
	return max(Count(math.Round(k.Hot*float64(devices))), 1)
}

func (k Keys) String() string {
	if k.Zipf != nil {
		return fmt.Sprintf("Zipf %g", *k.Zipf)
	}
	return fmt.Sprintf("%.6g%% of the devices send %.6g%% of the messages", 100*k.Hot, 100*k.Share)
}

// Shape is a rate that changes: segments that follow one another with no drain between.
type Shape []Segment

// Segment is a hold, which has a Rate, or a ramp.
type Segment struct {
	Rate  *PerSecond `json:"rate,omitempty" max:"1G" doc:"Hold this rate; 0 sends nothing"`
	From  *PerSecond `json:"from,omitempty" max:"1G" doc:"In place of rate: ramp from this rate; by default the one that the segment before ended at, or 0"`
	To    *PerSecond `json:"to,omitempty" max:"1G" doc:"The rate that the ramp ends at"`
	For   Duration   `json:"for" min:"1ms" doc:"How long the segment lasts"`
	Burst *Burst     `json:"burst,omitempty" doc:"Interrupt a hold with bursts"`
}

// Burst is another rate that takes the place of a hold's at intervals.
type Burst struct {
	Rate  PerSecond `json:"rate" max:"1G" doc:"The rate during a burst"`
	For   Duration  `json:"for" min:"1ms" doc:"How long each lasts"`
	Every Duration  `json:"every" min:"1ms" doc:"The time from the hold's start to the first, and from one to the next"`
}

// Bursts counts those that begin within the segment.
func (s Segment) Bursts() int64 {
	if s.Burst == nil || s.Burst.Every <= 0 {
		return 0
	}
	return int64((s.For - 1) / s.Burst.Every)
}

func (s Shape) String() string {
	var parts []string
	for _, segment := range s {
		switch {
		case segment.Rate != nil && segment.Burst != nil:
			b := segment.Burst
			parts = append(parts, fmt.Sprintf("%v for %v with %v of %v every %v", *segment.Rate, segment.For, b.For, b.Rate, b.Every))
		case segment.Rate != nil:
			parts = append(parts, fmt.Sprintf("%v for %v", *segment.Rate, segment.For))
		case segment.From != nil && segment.To != nil:
			parts = append(parts, fmt.Sprintf("%v to %v over %v", *segment.From, *segment.To, segment.For))
		}
	}
	return strings.Join(parts, ", then ")
}

// Processing has the time that each application's consumers take for a message. The last holds for all further applications.
type Processing []ProcessingTime

// ProcessingTime is a fixed time, or one of three distributions.
type ProcessingTime struct {
	Time   *Duration `json:"time,omitempty" max:"1h" doc:"The same time for every message; a time alone stands for this"`
	Mean   Duration  `json:"mean,omitempty" min:"1us" max:"1h" doc:"The mean of an exponential distribution"`
	Min    Duration  `json:"min,omitempty" max:"1h" doc:"The lower end of a uniform distribution; by default 0s"`
	Max    Duration  `json:"max,omitempty" min:"1us" max:"1h" doc:"Its upper end"`
	Median Duration  `json:"median,omitempty" min:"1us" max:"1h" doc:"The median of a log-normal distribution"`
	P99    Duration  `json:"p99,omitempty" min:"1us" max:"1h" doc:"Its 99th percentile"`
}

// MostApart is how many applications, counted from the first, can have figures of their own.
const MostApart = 100

// Of gives one application's time.
func (p Processing) Of(application int) ProcessingTime {
	if len(p) == 0 {
		return ProcessingTime{}
	}
	return p[min(application, len(p)-1)]
}

func (p Processing) String() string {
	var parts []string
	for _, t := range p {
		parts = append(parts, t.String())
	}
	return strings.Join(parts, "; ")
}

// Slowest is the longest of the applications' average times.
func (p Processing) Slowest() (slowest time.Duration) {
	for _, t := range p {
		slowest = max(slowest, t.Average())
	}
	return slowest
}

// Drawn reports whether the time differs from one message to the next.
func (t ProcessingTime) Drawn() bool { return t.Mean+t.Max+t.Median > 0 }

// Sigma is the standard deviation of the logarithm of a log-normal time.
func (t ProcessingTime) Sigma() float64 {
	const normalP99 = 2.3263478740408408
	return math.Log(float64(t.P99)/float64(t.Median)) / normalP99
}

// Average is the mean time, before the cut at Longest.
func (t ProcessingTime) Average() time.Duration {
	switch {
	case t.Time != nil:
		return t.Time.Std()
	case t.Median > 0:
		return time.Duration(min(float64(t.Median)*math.Exp(t.Sigma()*t.Sigma()/2), float64(t.Longest())))
	}
	return (t.Mean + (t.Min+t.Max)/2).Std()
}

// Longest is the most that one message takes. A distribution without an end is cut there.
func (t ProcessingTime) Longest() time.Duration {
	if t.Time != nil {
		return t.Time.Std()
	}
	return max(20*t.Mean, t.Max, 10*t.P99).Std()
}

func (t ProcessingTime) String() string {
	switch {
	case t.Mean > 0:
		return fmt.Sprintf("exponential with a mean of %v", t.Mean)
	case t.Max > 0:
		return fmt.Sprintf("%v to %v", t.Min, t.Max)
	case t.Median > 0:
		return fmt.Sprintf("log-normal with a median of %v and a p99 of %v", t.Median, t.P99)
	}
	return t.Average().String()
}

// ConsumerCapacity is the messages a second that the slowest application can process with all its consumers busy; 0 if they take no time.
func (w *Workload) ConsumerCapacity() float64 {
	if slowest := w.Processing.Slowest(); slowest > 0 {
		return float64(w.Consumers) / slowest.Seconds()
	}
	return 0
}

// ApplicationsApart is how many applications have figures of their own: none unless processing lists several.
func (w *Workload) ApplicationsApart() int {
	if len(w.Processing) < 2 {
		return 0
	}
	return int(min(w.Applications, MostApart))
}

// draws reports whether the load depends on the run's seed.
func (w *Workload) draws() bool {
	drawn := w.Keys != nil || w.Arrivals == Poisson
	for _, t := range w.Processing {
		drawn = drawn || t.Drawn()
	}
	return drawn
}
