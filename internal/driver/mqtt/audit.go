package mqtt

import (
	"cmp"
	"context"

	"github.com/perfrun/perfrun/internal/driver"
)

const queueLimit = "lift its limit on a session's messages, such as Mosquitto's max_queued_messages and max_queued_bytes"

// sessionsOf counts a subscription's sessions. The audit has one, which it shares with nobody.
func (d *mqttDriver) sessionsOf(application int) int {
	if application == d.config.Audit() {
		return 1
	}
	return int(d.config.Workload.Consumers)
}

// ReadBack empties the audit's session, which is all that a client can see of an MQTT broker's storage.
func (d *mqttDriver) ReadBack(ctx context.Context, audit driver.Audit) error {
	name := d.config.Consumer(d.config.Audit(), 0)
	held := &session{unreleased: map[uint16]bool{}}
	d.sessions.Store(name, held)
	largest := int(d.config.Workload.Payload.Largest())
	err := driver.Markers{
		Driver: d, Config: d.config, Partitions: d.partitions, Consumers: 1,
		Size: min(largest, cmp.Or(d.maxBody(ctx), largest)), FullQueue: queueLimit,
	}.ReadBack(ctx, audit)
	if !held.forgotten {
		audit.Note("MQTT does not tell a session's limits. If the broker drops the oldest messages of a full session, " + queueLimit + ".")
		return err
	}
	audit.Vanished("session " + name)
	return nil // whatever else went wrong, the new session holds nothing of the run
}
