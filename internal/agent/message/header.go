// Package message defines what perfrun's messages hold, and which device each belongs to.
package message

import (
	"encoding/binary"
	"hash/crc32"
)

// A body starts with these fields, little-endian:
//
//	 0  CRC-32C of all that follows     16  intended send time
//	 4  run                             24  sequence (48 bits), stage, flags
//	 8  device                          32  in a part only: its index, the number
//	12  length of this body                 of parts, and the whole message's size
const (
	HeaderSize     = 32
	PartHeaderSize = 44
	// MaxParts bounds what one split message can make a receiver keep.
	MaxParts = 1 << 20

	flagsWhole = 0x10 // the high half is the format's version
	flagsPart  = 0x11
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Header is what a message says about itself.
type Header struct {
	Intended int64
	Sequence uint64 // from 1 for each device
	Run      uint32
	Device   uint32
	Size     uint32 // of the whole message
	Part     uint32 // from 0
	Parts    uint32 // 0 unless the message was split
	Stage    uint8
}

// Flaw is why a delivery is invalid.
type Flaw uint8

// The flaws.
const (
	Sound Flaw = iota
	WrongLength
	WrongChecksum
	WrongFormat
	WrongKey
	WrongTopic
	NeverSent
)

func (f Flaw) String() string {
	return [...]string{"sound", "wrong length", "wrong checksum", "unknown format", "wrong key", "wrong topic", "never sent"}[f]
}

// RunTag is the short form of a run's name that its messages carry.
func RunTag(run string) uint32 { return crc32.Checksum([]byte(run), castagnoli) }

// Seal writes the header over the start of a body whose content is in place.
func (h *Header) Seal(body []byte) {
	le, flags := binary.LittleEndian, uint64(flagsWhole)
	if h.Parts > 0 {
		flags = flagsPart
		le.PutUint32(body[32:], h.Part)
		le.PutUint32(body[36:], h.Parts)
		le.PutUint32(body[40:], h.Size)
	}
	le.PutUint64(body[24:], h.Sequence&(1<<48-1)|uint64(h.Stage)<<48|flags<<56)
	le.PutUint64(body[16:], uint64(h.Intended))
	le.PutUint64(body[8:], uint64(h.Device)|uint64(len(body))<<32)
	le.PutUint32(body[4:], h.Run)
	le.PutUint32(body, crc32.Checksum(body[4:], castagnoli))
}

// Open reads and verifies a body. With a flaw, h is only what the body claims.
//
// The checksum does not depend on the run, so damage to the run's tag is a flaw
// and never makes a message look like another run's.
func (h *Header) Open(body []byte) Flaw {
	if len(body) < HeaderSize {
		*h = Header{}
		return WrongLength
	}
	le := binary.LittleEndian
	packed := le.Uint64(body[24:])
	h.Run, h.Device, h.Size = le.Uint32(body[4:]), le.Uint32(body[8:]), le.Uint32(body[12:])
	h.Intended, h.Sequence, h.Stage = int64(le.Uint64(body[16:])), packed&(1<<48-1), uint8(packed>>48)
	h.Part, h.Parts = 0, 0
	switch flags := packed >> 56; {
	case int64(h.Size) != int64(len(body)):
		return WrongLength
	case le.Uint32(body) != crc32.Checksum(body[4:], castagnoli):
		return WrongChecksum
	case flags == flagsWhole:
		return Sound
	case flags != flagsPart || len(body) < PartHeaderSize:
		return WrongFormat
	}
	h.Part, h.Parts, h.Size = le.Uint32(body[32:]), le.Uint32(body[36:]), le.Uint32(body[40:])
	if h.Part >= h.Parts || h.Parts > MaxParts {
		return WrongFormat
	}
	return Sound
}

// OfRun reports whether a flawed body is a damaged message of a run, and not someone else's:
// it has the run's tag, or its checksum would be right if it had.
func OfRun(body []byte, run uint32) bool {
	const afterTag = 8
	le := binary.LittleEndian
	switch {
	case len(body) < afterTag:
		return false
	case le.Uint32(body[4:]) == run:
		return true
	case len(body) < HeaderSize || int64(le.Uint32(body[12:])) != int64(len(body)):
		return false
	}
	return le.Uint32(body) == crc32.Update(crc32.Checksum(le.AppendUint32(nil, run), castagnoli), castagnoli, body[afterTag:])
}
