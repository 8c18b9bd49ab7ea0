package load

import "time"

// Length is how long the stage is planned to send, or zero if only the broker can tell.
func (s Stage) Length() time.Duration {
	if s.Messages > 0 && s.Rate > 0 {
		return time.Duration(float64(s.Messages) / s.Rate * float64(time.Second))
	}
	return s.Duration
}

// Merge joins two accounts, of two agents or two stages. Blocked and Behind are the worse one's.
func (r SendReport) Merge(other SendReport) SendReport {
	if r.Sent == 0 || other.Sent > 0 && other.FirstSend < r.FirstSend {
		r.FirstSend = other.FirstSend
	}
	r.Sent += other.Sent
	r.Acknowledged += other.Acknowledged
	r.AcknowledgedBytes += other.AcknowledgedBytes
	r.Unsent += other.Unsent
	r.LastSend, r.LastAck = max(r.LastSend, other.LastSend), max(r.LastAck, other.LastAck)
	r.Blocked, r.Behind = max(r.Blocked, other.Blocked), max(r.Behind, other.Behind)
	return r
}

// Merge joins one application's account of a stage with that of a later one.
func (r DrainReport) Merge(later DrainReport) DrainReport {
	later.Received += r.Received
	later.ReceivedBytes += r.ReceivedBytes
	later.LastReceipt = max(later.LastReceipt, r.LastReceipt)
	if r.LongestGap.To-r.LongestGap.From > later.LongestGap.To-later.LongestGap.From {
		later.LongestGap = r.LongestGap
	}
	return later
}
