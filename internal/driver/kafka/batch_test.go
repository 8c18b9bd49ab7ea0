package kafka

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

// The library's consumer checks lengths and the checksum, as a broker does.
func TestBatchesReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var compressor kgo.Compressor
		if codec, ok := codecs[rapid.SampledFrom([]string{"none", "gzip", "snappy", "lz4", "zstd"}).Draw(t, "codec")]; ok {
			compressor, _ = kgo.DefaultCompressor(codec)
		}
		opened := time.UnixMilli(1_800_000_000_123)
		b := newBatch(opened, framing)
		b.stamp = stamp{rapid.Int64Min(0).Draw(t, "producer"), 7, 11}
		devices := rapid.SliceOfN(rapid.Uint32Max(math.MaxUint32-1), 1, 200).Draw(t, "devices")
		var bodies [][]byte
		for i, device := range devices {
			body := bytes.Repeat([]byte{byte(i)}, rapid.IntRange(0, 9000).Draw(t, "size"))
			before := len(b.wire)
			b.add(device, body, uint64(i))
			if added := len(b.wire) - before - len(body); added > recordFraming {
				t.Fatalf("a record added %d B to its body", added)
			}
			bodies = append(bodies, body)
		}
		plain := len(b.wire)
		b.compress(compressor)
		b.compress(compressor) // as for a second try
		if len(b.wire) > plain || compressor != nil && plain > 2000 && len(b.wire) == plain {
			t.Fatalf("compressed %d B to %d B", plain, len(b.wire))
		}

		read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, &kmsg.FetchResponseTopicPartition{RecordBatches: b.seal()}, kgo.DefaultDecompressor(), nil)
		if read.Err != nil || len(read.Records) != len(devices) {
			t.Fatalf("read %d of %d records: %v", len(read.Records), len(devices), read.Err)
		}
		for i, r := range read.Records {
			if driver.ParseKey(r.Key) != devices[i] || !bytes.Equal(r.Value, bodies[i]) || r.Offset != int64(i) ||
				!r.Timestamp.Equal(opened) || r.ProducerID != b.stamp.producer || r.ProducerEpoch != 7 {
				t.Fatalf("record %d of device %d came back as %+v", i, devices[i], r)
			}
		}
		b.recycle()
	})
}

func TestALoneRecordFitsTheFraming(t *testing.T) {
	if batchHeader+recordFraming > framing {
		t.Errorf("a batch may add %d B to a body, and Setup allows for %d", batchHeader+recordFraming, framing)
	}
}
