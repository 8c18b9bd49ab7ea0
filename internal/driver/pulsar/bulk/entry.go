package bulk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strconv"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/perfrun/perfrun/internal/driver"
)

// checksumMagic comes before an entry's checksum.
const checksumMagic = "\x0e\x01"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// entry is what the broker stores and answers as one: a batch, or a single message.
type entry struct {
	payload []byte
	tokens  []uint64
	device  uint32 // of the first message
	opened  time.Time
	first   uint64 // sequence id, given when it is sealed
	written bool
}

var spareEntries = sync.Pool{New: func() any { return new(entry) }}

func newEntry(device uint32) *entry {
	e := spareEntries.Get().(*entry)
	*e = entry{payload: e.payload[:0], tokens: e.tokens[:0], device: device, opened: time.Now()}
	return e
}

func (e *entry) release() {
	if !driver.WorthKeeping(e.payload) {
		e.payload = nil
	}
	spareEntries.Put(e)
}

func (e *entry) last() uint64 { return e.first + uint64(len(e.tokens)) - 1 }

// singleFraming is the most that addToBatch adds to a body.
const singleFraming = 4 + 12 + 6

func (e *entry) addToBatch(message driver.Message) {
	var digits [10]byte
	start := len(e.payload)
	out := proto(append(e.payload, 0, 0, 0, 0)).
		bytes(2, strconv.AppendUint(digits[:0], uint64(message.Device), 10)). // partition_key
		number(3, uint64(len(message.Body)))                                  // payload_size
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
	e.payload, e.tokens = append(out, message.Body...), append(e.tokens, message.Token)
}

// format is how a producer writes its entries.
type format struct {
	batched bool
	keyed   bool // all of an entry's messages have one key, which the broker then needs to see
}

// appendSend writes the frame that sends e.
func (f format) appendSend(out []byte, id uint64, producerName string, e *entry) []byte {
	var sendRoom [48]byte
	var metadataRoom [128]byte
	var digits [10]byte
	count := uint64(len(e.tokens))
	send := proto(sendRoom[:0]).number(1, id).number(2, e.first)
	metadata := proto(metadataRoom[:0]).text(1, producerName).number(2, e.first).
		number(3, uint64(e.opened.UnixMilli())). // publish_time
		number(9, uint64(len(e.payload)))        // uncompressed_size
	if f.keyed {
		metadata = metadata.bytes(6, strconv.AppendUint(digits[:0], uint64(e.device), 10))
	}
	if f.batched { // the number of messages, and the highest sequence id
		send = send.number(3, count).number(6, e.last())
		metadata = metadata.number(11, count).number(24, e.last())
	}
	out = appendCommand(out, kindSend, send, len(checksumMagic)+8+len(metadata)+len(e.payload))
	out = append(out, checksumMagic+"\x00\x00\x00\x00"...)
	start := len(out)
	out = append(append(binary.BigEndian.AppendUint32(out, uint32(len(metadata))), metadata...), e.payload...)
	binary.BigEndian.PutUint32(out[start-4:], crc32.Checksum(out[start:], castagnoli))
	return out
}

var (
	errChecksum   = errors.New("its checksum is wrong")
	errCompressed = errors.New("it is compressed, which only workload.pulsar.client: library reads")
	errTruncated  = errors.New("it is malformed")
)

// readEntry appends an entry's messages to batch. It also returns how many permits the broker has counted for it.
func readEntry(batch []driver.Delivery, topic int, data []byte) (_ []driver.Delivery, permits int, err error) {
	intact := true
	if summed, ok := bytes.CutPrefix(data, []byte(checksumMagic)); ok && len(summed) >= 4 {
		data = summed[4:]
		intact = crc32.Checksum(data, castagnoli) == binary.BigEndian.Uint32(summed)
	}
	var metadata fields
	encoded, payload, ok := cutSized(data)
	if !ok || metadata.parse(encoded) != nil {
		return batch, 1, errTruncated
	}
	permits = max(int(int32(metadata.number[11])), 1) // num_messages_in_batch
	switch {
	case !intact:
		return batch, permits, errChecksum
	case metadata.number[8] != 0:
		return batch, permits, errCompressed
	case !metadata.has(11):
		return append(batch, driver.Delivery{Topic: topic, Key: driver.ParseKey(metadata.bytes[6]), Body: payload}), 1, nil
	}
	for range permits {
		var key []byte
		var size uint64
		if encoded, payload, ok = cutSized(payload); ok {
			err = eachField(encoded, func(field protowire.Number, number uint64, bytes []byte) {
				switch field {
				case 2:
					key = bytes
				case 3:
					size = number
				}
			})
		}
		if !ok || err != nil || size > uint64(len(payload)) {
			return batch, permits, errTruncated
		}
		batch = append(batch, driver.Delivery{Topic: topic, Key: driver.ParseKey(key), Body: payload[:size]})
		payload = payload[size:]
	}
	return batch, permits, nil
}
