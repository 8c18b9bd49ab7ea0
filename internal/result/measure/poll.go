package measure

import "time"

// Poll is the state of all agents at one poll.
type Poll struct {
	At    time.Time
	Sends Sends
	Apps  []AppProgress // by application
	P99   float64       // end to end, since the poll before
	// Held is the longest that any gateway has by now been kept from sending what is due. No other count shows that.
	Held time.Duration
}

// Slowest is the fewest first deliveries of any application.
func (c Poll) Slowest() int64 {
	if len(c.Apps) == 0 {
		return 0
	}
	slowest := c.Apps[0].Received
	for _, app := range c.Apps {
		slowest = min(slowest, app.Received)
	}
	return slowest
}

// Distribution is the times of one kind, in seconds. latency.Histogram is one.
type Distribution interface {
	Count() int64
	Percentile(percent float64) float64
	Mean() float64
	Max() float64
	// Negative and Overflow count the times below zero and above the range.
	Negative() int64
	Overflow() int64
}
