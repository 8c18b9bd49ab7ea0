package measure

// Flow is the bytes so far over one network interface or connection.
type Flow struct{ Received, Sent int64 }

// NetworkUse is a replica's traffic since its latest start.
type NetworkUse struct {
	Flows  map[string]Flow // by a name that stays the same
	Starts int
	// OwnRequests counts perfrun's own scrapes and requests for profiles, whose bytes are among the flows.
	OwnRequests int64
}

// Since is the traffic that came after an earlier reading.
func (u NetworkUse) Since(before NetworkUse) (total Flow) {
	for name, flow := range u.Flows {
		total.Received += max(flow.Received-before.Flows[name].Received, 0)
		total.Sent += max(flow.Sent-before.Flows[name].Sent, 0)
	}
	return total
}
