package latency

import (
	"encoding/binary"
	"errors"
	"math"
)

const (
	encodingVersion = 1
	maxCount        = 1 << 56 // far above any run, and safe to add up
)

var errDamaged = errors.New("a latency histogram is damaged or of another perfrun version")

// Encode writes the version, four totals, and each used bucket as the distance
// from the one before and its count, all as varints.
func (h *Histogram) Encode() []byte {
	data := []byte{encodingVersion}
	for _, total := range []uint64{uint64(h.max), math.Float64bits(h.sum), uint64(h.overflow), uint64(h.negative)} {
		data = binary.AppendUvarint(data, total)
	}
	next := 0
	for bucket, n := range h.buckets() {
		data = binary.AppendUvarint(data, uint64(bucket-next))
		data = binary.AppendUvarint(data, uint64(n))
		next = bucket + 1
	}
	return data
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*Histogram, error) {
	if len(data) == 0 || data[0] != encodingVersion {
		return nil, errDamaged
	}
	data = data[1:]
	damaged := false
	read := func(limit uint64) uint64 {
		value, size := binary.Uvarint(data)
		if size <= 0 || value > limit {
			damaged = true
			return 0
		}
		data = data[size:]
		return value
	}
	h := New()
	h.max = int64(read(math.MaxInt64))
	h.sum = math.Float64frombits(read(math.Float64bits(math.MaxFloat64)))
	h.overflow, h.negative = int64(read(maxCount)), int64(read(maxCount))
	for next := 0; len(data) > 0 && !damaged; {
		bucket := next + int(read(pageCount*pageSize))
		n := int64(read(maxCount))
		if n == 0 || bucket >= pageCount*pageSize || h.count+n > maxCount {
			return nil, errDamaged
		}
		h.add(bucket, n)
		next = bucket + 1
	}
	if damaged || h.overflow+h.negative > h.count {
		return nil, errDamaged
	}
	return h, nil
}
