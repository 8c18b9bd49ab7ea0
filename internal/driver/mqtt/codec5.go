package mqtt

import (
	"io"

	"github.com/eclipse/paho.golang/packets"
)

// sessionSeconds is how long the broker keeps a session whose run was never torn down.
const sessionSeconds = 24 * 60 * 60

type version5 struct{}

func (version5) read(r io.Reader) (packet, error) {
	control, err := packets.ReadPacket(r)
	if err != nil {
		return packet{}, err
	}
	p := packet{kind: control.Type, id: control.PacketID()}
	switch content := control.Content.(type) {
	case *packets.Publish:
		p.qos, p.topic, p.body = content.QoS, content.Topic, content.Payload
	case *packets.Puback:
		p.reason = content.ReasonCode
	case *packets.Pubrec:
		p.reason = content.ReasonCode
	case *packets.Pubrel:
		p.reason = content.ReasonCode
	case *packets.Pubcomp:
		p.reason = content.ReasonCode
	case *packets.Disconnect:
		p.reason = content.ReasonCode
	case *packets.Suback:
		for _, reason := range content.Reasons {
			p.reason = max(p.reason, reason)
		}
	case *packets.Connack:
		p.reason, p.terms = content.ReasonCode, &welcome{sessionPresent: content.SessionPresent, maxQoS: 2}
		if limit := content.Properties.ReceiveMaximum; limit != nil {
			p.terms.receiveMaximum = int(*limit)
		}
		if limit := content.Properties.MaximumPacketSize; limit != nil {
			p.terms.maxPacket = int(*limit)
		}
		if limit := content.Properties.MaximumQOS; limit != nil {
			p.terms.maxQoS = *limit
		}
	}
	return p, nil
}

func (version5) write(w io.Writer, p packet) error {
	control := packets.NewControlPacket(p.kind)
	switch content := control.Content.(type) {
	case *packets.Publish:
		content.PacketID, content.QoS, content.Topic, content.Payload = p.id, p.qos, p.topic, p.body
	case *packets.Puback:
		content.PacketID = p.id
	case *packets.Pubrec:
		content.PacketID = p.id
	case *packets.Pubrel:
		content.PacketID = p.id
	case *packets.Pubcomp:
		content.PacketID = p.id
	case *packets.Subscribe:
		content.PacketID = p.id
		for _, filter := range p.filters {
			content.Subscriptions = append(content.Subscriptions, packets.SubOptions{Topic: filter, QoS: p.qos})
		}
	case *packets.Connect:
		h := p.hello
		content.ClientID, content.CleanStart, content.KeepAlive = h.client, h.clean, keepAliveSeconds
		content.Username, content.UsernameFlag = h.user, h.user != ""
		content.Password, content.PasswordFlag = []byte(h.password), h.password != ""
		if h.persistent {
			content.Properties.SessionExpiryInterval = new(uint32(sessionSeconds))
		}
		if h.receiveMaximum > 0 {
			content.Properties.ReceiveMaximum = &h.receiveMaximum
		}
	}
	_, err := control.WriteTo(w)
	return err
}
