package result

// NetworkRule is what one fault on a link really did, over all its turns.
type NetworkRule struct {
	// Fault is its place in PlannedFaults, from 0.
	Fault  int    `json:"fault"`
	Action string `json:"action"`
	Target string `json:"target"`
	// Throughout marks a rule that held for the whole run.
	Throughout bool `json:"throughout,omitempty"`
	Turns      int  `json:"turns"`
	// Mechanisms are among netem, queue, filter and abort.
	Mechanisms []string `json:"mechanisms"`

	// Packets is absent if they could not be counted, and for a rule that only ends connections.
	Packets *Packets `json:"packets,omitempty"`
	// Connections counts those that were reset or left half open, for a rule that does that.
	Connections *int64    `json:"connections,omitempty"`
	RoundTrip   RoundTrip `json:"roundTrip"`
}

// Packets counts a rule's packets in all its directions.
type Packets struct {
	Matched int64 `json:"matched"`
	Delayed int64 `json:"delayed"`
	Dropped int64 `json:"dropped"` // by plan
	// Overflow is what was dropped for lack of room, which no rule asked for.
	Overflow int64 `json:"overflow"`
	// Late packets were held more than a millisecond too long, the worst by MostLate. Only the queue knows.
	Late     int64   `json:"late"`
	MostLate float64 `json:"mostLate"`
	// Merged packets stood for several when they met the rule's loss.
	Merged int64 `json:"merged"`
}

// RoundTrip is measured with pings between the link's ends, which all rules on it impair.
type RoundTrip struct {
	// Before is the median before any rule, and Median that while this one held. They are null without an answer.
	Before   *float64 `json:"before"`
	Median   *float64 `json:"median"`
	Pings    int      `json:"pings"`
	Answered int      `json:"answered"`
}

// The kinds of finding on network rules.
const (
	// KindNetworkLate is the doubt that the helper held packets for too long.
	KindNetworkLate Kind = "networkLate"
	// KindNetworkMerged is the doubt that loss hit merged packets.
	KindNetworkMerged Kind = "networkMerged"
)
