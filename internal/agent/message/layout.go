package message

// Layout spreads devices over gateways and topics. A gateway sends for its
// devices in turn, so its nth message, called its ordinal, names a device and a
// sequence. That is what lets a few ranges of ordinals describe every device.
type Layout struct {
	Devices, Gateways, Topics uint32
	// With a Skew the devices are drawn, and a sequence is the ordinal plus one. It still rises for each device, but in leaps.
	Skew *Skew
}

// NewLayout leaves out gateways that would have no device.
func NewLayout(devices, gateways, topics int64) Layout {
	return Layout{Devices: uint32(devices), Gateways: uint32(min(gateways, devices)), Topics: uint32(topics)}
}

// Topic is the one topic that a device's messages go to.
func (l Layout) Topic(device uint32) int { return int(device % l.Topics) }

// DevicesOf counts a gateway's devices.
func (l Layout) DevicesOf(gateway uint32) uint32 { return (l.Devices-gateway-1)/l.Gateways + 1 }

// TopicsOf lists the topics that a gateway's devices use.
func (l Layout) TopicsOf(gateway uint32) []int {
	topics := []int{l.Topic(gateway)}
	for i := uint32(1); i < l.DevicesOf(gateway); i++ {
		topic := l.Topic(gateway + i*l.Gateways)
		if topic == topics[0] {
			break
		}
		topics = append(topics, topic)
	}
	return topics
}

// Message names a gateway's message by its ordinal, which counts from 0.
func (l Layout) Message(gateway uint32, ordinal uint64) (device uint32, sequence uint64) {
	if l.Skew != nil {
		picker := l.Picker(gateway)
		return picker.Device(ordinal), ordinal + 1
	}
	devices := uint64(l.DevicesOf(gateway))
	return gateway + uint32(ordinal%devices)*l.Gateways, ordinal/devices + 1
}
