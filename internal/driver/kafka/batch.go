package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Where the fields of a record batch, version 2, begin.
const (
	atLength      = 8
	atLeaderEpoch = 12
	atMagic       = 16
	atChecksum    = 17
	atAttributes  = 21
	atLastOffset  = 23
	atFirstTime   = 27
	atLastTime    = 35
	atProducer    = 43
	atEpoch       = 51
	atSequence    = 53
	atCount       = 57
	batchHeader   = 61

	// recordFraming is the most that a record adds to its body, the key included.
	recordFraming = 29
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stamp is the producer id, epoch and sequence by which a broker recognises a repeated batch.
type stamp struct {
	producer int64
	epoch    int16
	sequence int32
}

var noStamp = stamp{-1, -1, -1}

// batch is one partition's messages, written as the broker stores them.
type batch struct {
	wire    []byte
	tokens  []uint64
	largest int // body
	opened  time.Time
	stamp   stamp

	closed      bool // takes no more messages
	tried       bool // has its stamp, and has been in a request
	maybeStored bool // a try may have stored it
	ended       bool // its sends have their outcome
	packed      bool // has been through the compressor
	codec       kgo.CompressionCodecType
}

var spareBatches, spareBuffers sync.Pool

// newBatch has room for at least so many bytes.
func newBatch(now time.Time, room int) *batch {
	b, _ := spareBatches.Get().(*batch)
	if b == nil {
		b = &batch{}
	}
	*b = batch{wire: slices.Grow(b.wire[:0], room)[:batchHeader], tokens: b.tokens[:0], opened: now}
	return b
}

// recycle returns the batch to the pool. It drops a buffer far larger than the batch, since there may be thousands.
func (b *batch) recycle() {
	if cap(b.wire) <= 8*len(b.tokens)*(b.largest+recordFraming)+4096 {
		spareBatches.Put(b)
	}
}

func (b *batch) fits(body, limit int) bool { return len(b.wire)+body+recordFraming <= limit }

// add writes a record: length, attributes, time, offset, key, value and headers.
// Numbers are zigzag varints, and every record has the batch's own time.
func (b *batch) add(device uint32, body []byte, token uint64) {
	var digits [10]byte
	key := strconv.AppendUint(digits[:0], uint64(device), 10)
	offset, size := uint64(len(b.tokens))<<1, uint64(len(body))<<1
	length := 2 + varintSize(offset) + 1 + len(key) + varintSize(size) + len(body) + 1

	wire := append(binary.AppendUvarint(b.wire, uint64(length)<<1), 0, 0)
	wire = append(binary.AppendUvarint(wire, offset), byte(len(key))<<1)
	wire = binary.AppendUvarint(append(wire, key...), size)
	b.wire = append(append(wire, body...), 0)
	b.tokens, b.largest = append(b.tokens, token), max(b.largest, len(body))
}

func varintSize(value uint64) int { return (bits.Len64(value|1) + 6) / 7 }

// compress replaces the records once, unless that would make them longer.
func (b *batch) compress(compressor kgo.Compressor) {
	if compressor == nil || b.packed {
		return
	}
	buffer, _ := spareBuffers.Get().(*bytes.Buffer)
	if buffer == nil {
		buffer = new(bytes.Buffer)
	}
	defer spareBuffers.Put(buffer)
	buffer.Reset()
	records := b.wire[batchHeader:]
	if packed, codec := compressor.Compress(buffer, records); codec > kgo.CodecNone && len(packed) < len(records) {
		b.wire, b.codec = append(b.wire[:batchHeader], packed...), codec
	}
	b.packed = true
}

// seal writes the header, and returns the batch as it travels.
func (b *batch) seal() []byte {
	be, wire := binary.BigEndian, b.wire
	count, millis := uint32(len(b.tokens)), uint64(b.opened.UnixMilli())
	be.PutUint64(wire, 0) // the broker gives the offset
	be.PutUint32(wire[atLength:], uint32(len(wire)-atLeaderEpoch))
	be.PutUint32(wire[atLeaderEpoch:], ^uint32(0))
	wire[atMagic] = 2
	be.PutUint16(wire[atAttributes:], uint16(b.codec))
	be.PutUint32(wire[atLastOffset:], count-1)
	be.PutUint64(wire[atFirstTime:], millis)
	be.PutUint64(wire[atLastTime:], millis)
	be.PutUint64(wire[atProducer:], uint64(b.stamp.producer))
	be.PutUint16(wire[atEpoch:], uint16(b.stamp.epoch))
	be.PutUint32(wire[atSequence:], uint32(b.stamp.sequence))
	be.PutUint32(wire[atCount:], count)
	be.PutUint32(wire[atChecksum:], crc32.Checksum(wire[atAttributes:], castagnoli))
	return wire
}
