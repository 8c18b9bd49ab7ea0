package mqtt

import (
	"io"
)

// The types of packet, numbered alike in both versions.
const (
	connect    = 1
	connack    = 2
	publish    = 3
	puback     = 4
	pubrec     = 5
	pubrel     = 6
	pubcomp    = 7
	subscribe  = 8
	suback     = 9
	unsuback   = 11
	pingreq    = 12
	pingresp   = 13
	disconnect = 14
)

// The reason codes that the driver acts on, as version 5 numbers them.
const (
	firstFailure    = 0x80
	badVersion      = 0x84
	badCredentials  = 0x86
	notAuthorized   = 0x87
	packetTooLarge  = 0x95
	qosNotSupported = 0x9b
)

// packet is what the driver needs of any packet, in either version.
type packet struct {
	kind    byte
	id      uint16
	qos     byte
	reason  byte // of a suback, a failure if there is one
	topic   string
	filters []string // of a subscribe
	body    []byte
	hello   *hello   // of a connect
	terms   *welcome // of a connack
}

type hello struct {
	client, user, password string
	clean, persistent      bool
	receiveMaximum         uint16
}

type welcome struct {
	sessionPresent bool
	receiveMaximum int // 0 if not said
	maxPacket      int // 0 if not said
	maxQoS         byte
}

// codec is one version of the protocol, as Eclipse Paho encodes it.
type codec interface {
	read(io.Reader) (packet, error)
	write(io.Writer, packet) error
}
