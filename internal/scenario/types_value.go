package scenario

import (
	"encoding/json"
	"math"
	"time"
)

// Count is a whole number, written 10000, 10_000, 10k or 1e4.
type Count int64

// Size is a number of bytes, written 128B, 512m or 1.5 GiB.
type Size int64

// Bitrate is a number of bits a second, written 500kbit or 20Mbit.
type Bitrate int64

// Secret is a credential. It prints masked; convert it to a string to use it.
type Secret string

func (Secret) String() string { return "***" }

// Duration is a time span, written 1m30s. In JSON it is seconds.
type Duration time.Duration

// Std converts d.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalJSON writes seconds.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.Std().Seconds()) }

// UnmarshalJSON reads seconds.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var seconds float64
	err := json.Unmarshal(data, &seconds)
	*d = Duration(math.Round(seconds * float64(time.Second)))
	return err
}

// The ways to choose a rate.
const (
	RateFixed = "fixed"
	RateMax   = "max"
	RateFind  = "find"
	RateSteps = "steps"
	RateShape = "shape" // Workload.Shape has the rates, and Workload.Duration its length
)

// Rate is how fast to send. PerSecond has one value when fixed, and one a step.
type Rate struct {
	Mode      string    `json:"mode"`
	PerSecond []float64 `json:"perSecond,omitempty"`
}

// Payload is a weighted mix of sizes; a single size is a mix of one.
type Payload []PayloadSize

// PayloadSize is one part of a mix.
type PayloadSize struct {
	Size   Size    `json:"size" doc:"Message size"`
	Weight float64 `json:"weight" default:"1" doc:"How often, relative to the others"`
}

// Largest is the biggest size in the mix.
func (p Payload) Largest() Size {
	var largest Size
	for _, part := range p {
		largest = max(largest, part.Size)
	}
	return largest
}

// Mean is the average size of a message.
func (p Payload) Mean() float64 {
	var bytes, weight float64
	for _, part := range p {
		bytes += float64(part.Size) * part.Weight
		weight += part.Weight
	}
	return bytes / weight
}
