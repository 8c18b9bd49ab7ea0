package result

import "time"

// Delivery counts every message, warm-up included. Counts of deliveries are
// summed over applications; counts of sends are not.
type Delivery struct {
	Sent         int64 `json:"sent"`
	Acknowledged int64 `json:"acknowledged"`
	Failed       int64 `json:"failed"`
	Unknown      int64 `json:"unknown"`
	Counts

	// LostFromStorage is Audit.Lost. It is absent unless an audit got to the end.
	LostFromStorage *int64 `json:"lostFromStorage,omitempty"`
	Audit           *Audit `json:"audit,omitempty"`

	// Complete is false when the run ended before losses could be worked out.
	Complete      bool `json:"complete"`
	OrderPromised bool `json:"orderPromised"`
	OrderWaived   bool `json:"orderWaived,omitempty"` // by workload.order
	// NotChecked is a run of requests that no application received. Its Counts mean nothing.
	NotChecked bool `json:"notChecked,omitempty"`
	// Listened is how long the applications went on listening for duplicates after the drain, in seconds.
	Listened     float64       `json:"listened,omitempty"`
	SendErrors   []string      `json:"sendErrors,omitempty"`
	Applications []Application `json:"applications,omitempty"`
}

// Counts are the deliveries of one application or of all.
type Counts struct {
	Received   int64 `json:"received"`
	Duplicates int64 `json:"duplicates"`
	OutOfOrder int64 `json:"outOfOrder"`
	Lost       int64 `json:"lost"`
	Invalid    int64 `json:"invalid"`
	Foreign    int64 `json:"foreign"` // not of this run; in no figure
	// NotDrained were acknowledged, and had not come yet when the drain had to end while others still came.
	NotDrained int64 `json:"notDrained,omitempty"`
	// FailedButDelivered arrived although their send had been reported as failed. They are among Received.
	FailedButDelivered int64 `json:"failedButDelivered,omitempty"`
}

// Add sums other into c.
func (c *Counts) Add(other Counts) {
	c.Received += other.Received
	c.Duplicates += other.Duplicates
	c.OutOfOrder += other.OutOfOrder
	c.Lost += other.Lost
	c.Invalid += other.Invalid
	c.Foreign += other.Foreign
	c.NotDrained += other.NotDrained
	c.FailedButDelivered += other.FailedButDelivered
}

// Application is one application's counts, with the first few cases of each violation.
type Application struct {
	Application int `json:"application"` // from 0
	Counts
	Examples   []Example   `json:"examples,omitempty"`
	LostRanges []LostRange `json:"lostRanges,omitempty"`
	// MoreLostRanges counts those beyond the listed ones.
	MoreLostRanges int64 `json:"moreLostRanges,omitempty"`
}

// Example is one bad delivery.
type Example struct {
	Kind     Kind      `json:"kind"` // duplicates, outOfOrder or invalid
	Device   uint32    `json:"device"`
	Sequence uint64    `json:"sequence"`
	Highest  uint64    `json:"highest"` // sequence of that device seen until then
	At       time.Time `json:"at"`
	Consumer int       `json:"consumer"`
	Detail   string    `json:"detail,omitempty"`
}

// LostRange is a device's lost sequences, both ends included.
type LostRange struct {
	Device uint32 `json:"device"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
}
