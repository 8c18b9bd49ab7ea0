package load

import (
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
)

// verifier knows what a message of the run must look like.
type verifier struct {
	driver driver.Driver
	layout message.Layout
	run    uint32
	// shared is a topic of the user's. Anyone may write to it, and a service before it need not keep keys.
	shared bool
}

func newVerifier(config Config, d driver.Driver, layout message.Layout) verifier {
	return verifier{d, layout, message.RunTag(config.Run), config.Workload.NamedTopic() != ""}
}

func (a *verifier) verify(d *driver.Delivery, into *arrival) {
	h := &into.header
	into.flaw, into.foreign = h.Open(d.Body), false
	switch {
	case into.flaw != message.Sound:
		into.foreign = a.shared && !message.OfRun(d.Body, a.run)
	case h.Run != a.run:
		into.foreign = true
	case a.shared:
	case d.Key != a.driver.Key(h.Device):
		into.flaw = message.WrongKey
	case d.Topic != a.layout.Topic(h.Device):
		into.flaw = message.WrongTopic
	}
}
