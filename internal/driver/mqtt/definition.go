package mqtt

import (
	"strings"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Definition is the mqtt driver's row in the table of drivers.
var Definition = driver.Definition{
	Name:        "mqtt",
	Schemes:     schemes,
	NewSettings: func() driver.Settings { return new(Settings) },
	Open:        Open,
}

var schemes = driver.Schemes{Plain: []string{"mqtt", "tcp"}, Secure: []string{"mqtts", "ssl", "tls"}, PlainPort: "1883", SecurePort: "8883"}

// Settings are those of the mqtt driver.
type Settings struct {
	Version  string         `json:"version" enum:"5,3.1.1" default:"5" doc:"Protocol version"`
	QoS      int            `json:"qos" default:"1" max:"2" doc:"Quality of service: 0, 1 or 2"`
	Window   scenario.Count `json:"window,omitempty" max:"65535" doc:"Most unacknowledged messages of one gateway; by default 1000, or fewer if the broker says so"`
	Prefetch scenario.Count `json:"prefetch,omitempty" omb:"256" max:"65535" doc:"Most unacknowledged messages at a consumer, with version 5; by default up to 1000"`
}

// Validate refuses replication, and warns of a QoS that is below the delivery expected.
func (m *Settings) Validate(c scenario.Checker, s *scenario.Scenario) {
	w := &s.Workload
	if w.Replication > 1 {
		c.Refuse("workload.replication", "an MQTT client cannot ask for copies; remove this, and set it up in the broker")
	}
	if m.QoS == 0 && w.Delivery != scenario.AtMostOnce && !c.Unknown("workload.mqtt.qos") {
		c.Warn("workload.mqtt.qos", "QoS 0 may lose messages, which delivery: %s does not allow", w.Delivery)
	}
}

// CheckTopic takes one topic, which is no filter.
func (*Settings) CheckTopic(c scenario.Checker, path string, side *scenario.Workload) {
	if topic := side.NamedTopic(); strings.ContainsAny(topic, "+#") || strings.HasPrefix(topic, "$") {
		c.Refuse(path, "%q is not one MQTT topic, such as orders/in, without wildcards or a leading $", topic)
	}
}

// Estimate is the default, since the protocol does not say how a broker stores messages.
func (*Settings) Estimate(*scenario.Scenario) scenario.Storage { return scenario.Storage{} }

// Acknowledgement follows the QoS.
func (m *Settings) Acknowledgement() driver.Acknowledgement {
	if m.QoS == 0 {
		return driver.NoAcknowledgement("workload.mqtt.qos: 0")
	}
	return driver.Acknowledgement{When: "the broker has accepted it; MQTT does not say whether it is on disk"}
}
