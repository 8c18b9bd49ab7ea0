package driver

import (
	"cmp"
	"fmt"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

// Topic is the name of one of the run's topics.
func (c Config) Topic(topic int) string {
	return cmp.Or(c.Named(), fmt.Sprintf("perfrun-%s-t%d", c.Run, topic))
}

// Application is the name of an application's subscription or group.
func (c Config) Application(application int) string {
	if c.Workload.Audited() && application == c.Audit() {
		return fmt.Sprintf("perfrun-%s-audit", c.Run)
	}
	return fmt.Sprintf("perfrun-%s-a%d", c.Run, application)
}

// Gateway is the name of a producer.
func (c Config) Gateway(gateway int) string { return fmt.Sprintf("perfrun-%s-g%d", c.Run, gateway) }

// Consumer is the name of one of an application's consumers.
func (c Config) Consumer(application, consumer int) string {
	return fmt.Sprintf("%s-c%d", c.Application(application), consumer)
}

// SendTimeout is the workload's, and never zero.
func (c Config) SendTimeout() time.Duration {
	if c.Workload.SendTimeout <= 0 {
		return 30 * time.Second
	}
	return c.Workload.SendTimeout.Std()
}

// BatchDelay is how long a batch waits to fill: setting, but not so long that its messages time out.
func (c Config) BatchDelay(setting scenario.Duration) time.Duration {
	return min(setting.Std(), c.SendTimeout()/2)
}

// Partitions is the workload's number for each topic or, by default, the fewest
// that give every consumer an equal share of all the topics' partitions.
func (c Config) Partitions() int {
	if c.Workload.Partitions > 0 {
		return int(c.Workload.Partitions)
	}
	partitions := 1
	for (partitions*int(c.Workload.Topics))%max(int(c.Workload.Consumers), 1) != 0 {
		partitions++
	}
	return partitions
}

// Partition picks a device's partition. It scrambles the number first, because
// the devices of one topic or gateway come at a regular stride.
func (c *Config) Partition(device uint32, partitions int) int {
	if w := &c.Workload; w.StickyPartitions {
		// A gateway sends for its devices in turn. Each gateway begins elsewhere, so that they do not move as one.
		gateways, all := uint64(min(w.Gateways, w.Devices)), uint64(partitions)
		turn, gateway := uint64(device)/gateways, uint64(device)%gateways
		turns := (uint64(w.Devices)-gateway-1)/gateways + 1
		// With fewer devices than partitions it skips none, or all gateways might skip the same ones.
		return int((turn*min(all, turns)/turns + gateway*all/gateways) % all)
	}
	device = (device ^ device>>16) * 0x7feb352d
	device = (device ^ device>>15) * 0x846ca68b
	return int(uint64(device^device>>16) * uint64(partitions) >> 32)
}

// ParseKey reads a key written in decimal. Anything else is BadKey.
func ParseKey[T string | []byte](text T) uint32 {
	if len(text) == 0 || len(text) > 10 {
		return BadKey
	}
	var key uint64
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return BadKey
		}
		key = key*10 + uint64(digit)
	}
	return uint32(min(key, uint64(BadKey)))
}

// Prefetch is how many messages a consumer holds ahead of its Handler: setting
// or, by default, its share of what all the consumers together can afford.
func (c Config) Prefetch(setting scenario.Count) int {
	if setting > 0 {
		return int(setting)
	}
	const allMessages, allBytes = 64 << 10, 64 << 20
	consumers := max(int(c.Workload.Applications*c.Workload.Consumers), 1)
	messages := min(max(allMessages/consumers, 256), 4096)
	return max(min(messages, allBytes/consumers/max(int(c.Workload.Payload.Largest()), 1)), 2)
}
