package kafka

import (
	"bytes"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/perfrun/perfrun/internal/driver/drivertest"
)

func TestAuditReadsPastADamagedBatch(t *testing.T) {
	t.Parallel()
	f := newFake(t, bulk)
	f.workload.Audit = new(true)
	r := drivertest.Start(t, Open, f.workload)
	var batches [][]byte
	var counts []int
	f.onProduce(func(request kmsg.Request) kmsg.Response {
		var batch kmsg.RecordBatch
		_ = batch.ReadFrom(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records)
		for _, count := range counts {
			batch.FirstOffset += int64(count)
		}
		batches, counts = append(batches, batch.AppendTo(nil)), append(counts, int(batch.NumRecords))
		return nil
	})
	for range 3 {
		r.Send(10)
		r.Outcomes()
	}
	// The broker gives one batch at a time, and a bit of the second has changed.
	f.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		i := 0
		for offset := request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset; offset >= int64(counts[i]); i++ {
			offset -= int64(counts[i])
		}
		batch := bytes.Clone(batches[i])
		if i == 1 {
			batch[len(batch)-2] ^= 1
		}
		answer := request.ResponseKind().(*kmsg.FetchResponse)
		answer.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: batch}}}}
		return answer, nil, true
	})
	if s := r.ReadBack(time.Minute); s.Err != nil || s.Damaged != 1 || s.Missing == 0 || s.Missing > 10 {
		t.Errorf("want one batch of up to 10 damaged: %+v", s)
	}
}
