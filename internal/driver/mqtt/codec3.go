package mqtt

import (
	"bytes"
	"io"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// refusals gives the return codes of a version 3.1.1 connack their version 5 numbers.
var refusals = map[byte]byte{1: badVersion, 2: 0x85, 3: 0x88, 4: badCredentials, 5: notAuthorized}

type version3 struct{}

func (version3) read(r io.Reader) (packet, error) {
	control, err := packets.ReadPacket(r)
	if err != nil {
		return packet{}, err
	}
	p := packet{id: control.Details().MessageID}
	switch content := control.(type) {
	case *packets.PublishPacket:
		p.kind, p.qos, p.topic, p.body = publish, content.Qos, content.TopicName, content.Payload
	case *packets.PubackPacket:
		p.kind = puback
	case *packets.PubrecPacket:
		p.kind = pubrec
	case *packets.PubrelPacket:
		p.kind = pubrel
	case *packets.PubcompPacket:
		p.kind = pubcomp
	case *packets.PingrespPacket:
		p.kind = pingresp
	case *packets.UnsubackPacket:
		p.kind = unsuback
	case *packets.SubackPacket:
		p.kind = suback
		for _, code := range content.ReturnCodes {
			p.reason = max(p.reason, code)
		}
	case *packets.ConnackPacket:
		p.kind, p.terms = connack, &welcome{sessionPresent: content.SessionPresent, maxQoS: 2}
		if content.ReturnCode != 0 {
			p.reason = max(refusals[content.ReturnCode], firstFailure)
		}
	}
	return p, nil
}

func (version3) write(w io.Writer, p packet) error {
	control := packets.NewControlPacket(p.kind)
	switch content := control.(type) {
	case *packets.PublishPacket:
		content.MessageID, content.Qos, content.TopicName, content.Payload = p.id, p.qos, p.topic, p.body
	case *packets.PubackPacket:
		content.MessageID = p.id
	case *packets.PubrecPacket:
		content.MessageID = p.id
	case *packets.PubrelPacket:
		content.MessageID = p.id
	case *packets.PubcompPacket:
		content.MessageID = p.id
	case *packets.SubscribePacket:
		content.MessageID, content.Topics, content.Qoss = p.id, p.filters, bytes.Repeat([]byte{p.qos}, len(p.filters))
	case *packets.ConnectPacket:
		h := p.hello
		content.ProtocolName, content.ProtocolVersion = "MQTT", 4
		content.ClientIdentifier, content.CleanSession, content.Keepalive = h.client, !h.persistent, keepAliveSeconds
		content.Username, content.UsernameFlag = h.user, h.user != "" || h.password != ""
		content.Password, content.PasswordFlag = []byte(h.password), h.password != ""
	}
	return control.Write(w)
}
