package bulk

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// kind is a command's type, and also the number of its field in BaseCommand. These
// numbers and those of the fields, here and in the other files, are from PulsarApi.proto.
type kind protowire.Number

const (
	kindConnect         kind = 2
	kindConnected       kind = 3
	kindSubscribe       kind = 4
	kindProducer        kind = 5
	kindSend            kind = 6
	kindReceipt         kind = 7
	kindSendError       kind = 8
	kindMessage         kind = 9
	kindAck             kind = 10
	kindFlow            kind = 11
	kindSuccess         kind = 13
	kindError           kind = 14
	kindCloseProducer   kind = 15
	kindCloseConsumer   kind = 16
	kindProducerSuccess kind = 17
	kindPing            kind = 18
	kindPong            kind = 19
	kindLookup          kind = 23
	kindLookupResponse  kind = 24
)

var errMalformed = errors.New("the broker sent something that is not Pulsar's protocol")

// proto is a protobuf message being written.
type proto []byte

func (p proto) number(field protowire.Number, value uint64) proto {
	return protowire.AppendVarint(protowire.AppendTag(p, field, protowire.VarintType), value)
}

func (p proto) bytes(field protowire.Number, value []byte) proto {
	return protowire.AppendBytes(protowire.AppendTag(p, field, protowire.BytesType), value)
}

func (p proto) text(field protowire.Number, value string) proto {
	return protowire.AppendString(protowire.AppendTag(p, field, protowire.BytesType), value)
}

// fields is a protobuf message that has been read, by field number. It drops the higher numbers, which nothing here needs.
type fields struct {
	number  [14]uint64
	bytes   [14][]byte
	present uint16
}

func (f *fields) has(field int) bool { return f.present>>field&1 == 1 }

func (f *fields) parse(data []byte) error {
	*f = fields{}
	return eachField(data, func(field protowire.Number, number uint64, bytes []byte) {
		if int(field) < len(f.number) {
			f.number[field], f.bytes[field], f.present = number, bytes, f.present|1<<field
		}
	})
}

func eachField(data []byte, visit func(field protowire.Number, number uint64, bytes []byte)) error {
	for len(data) > 0 {
		field, form, size := protowire.ConsumeTag(data)
		if size < 0 {
			return errMalformed
		}
		data = data[size:]
		var number uint64
		var bytes []byte
		switch form {
		case protowire.VarintType:
			number, size = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			bytes, size = protowire.ConsumeBytes(data)
		default:
			size = protowire.ConsumeFieldValue(field, form, data)
		}
		if size < 0 {
			return errMalformed
		}
		visit(field, number, bytes)
		data = data[size:]
	}
	return nil
}

// command is a frame that has been read. Its slices point into the connection's buffer.
type command struct {
	kind kind
	fields
	entry []byte // of a message
}

// parse takes a frame without its size.
func (c *command) parse(frame []byte) error {
	base, entry, ok := cutSized(frame)
	if !ok {
		return errMalformed
	}
	var inner []byte
	c.kind, c.entry = 0, entry
	err := eachField(base, func(field protowire.Number, number uint64, bytes []byte) {
		if field == 1 {
			c.kind = kind(number)
		} else {
			inner = bytes
		}
	})
	if err != nil {
		return err
	}
	return c.fields.parse(inner)
}

// cutSized splits off what follows a size of four bytes.
func cutSized(data []byte) (sized, rest []byte, ok bool) {
	if len(data) < 4 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(data))
	return data[4:end], data[end:], true
}

// appendCommand writes a frame, up to an entry of entrySize that the caller adds.
func appendCommand(out []byte, k kind, inner proto, entrySize int) []byte {
	start := len(out)
	out = proto(binary.BigEndian.AppendUint64(out, 0)).number(1, uint64(k)).bytes(protowire.Number(k), inner)
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4+entrySize))
	binary.BigEndian.PutUint32(out[start+4:], uint32(len(out)-start-8))
	return out
}

// The values of ServerError that are handled apart.
const (
	codeAuthentication = 3
	codeAuthorization  = 4
	codeTerminated     = 15
	codeNotAllowed     = 22
)

// refusal is an error that the broker sent.
type refusal struct {
	code   uint64
	reason string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the broker answered with error %d: %.300s", r.code, r.reason)
}
