package kafka

import (
	"io"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

// try is a batch as it was sent. Its first token names it.
type try struct {
	stamp stamp
	name  uint64
	count int32
}

// modelLeader follows the rules of Kafka's ProducerAppendInfo, and stores batches' names.
type modelLeader struct {
	latest []try
	log    []uint64
}

func (m *modelLeader) append(t try) error {
	// Of a producer that it does not know, a leader takes any sequence.
	if n := len(m.latest); n > 0 && t.stamp != noStamp {
		last := m.latest[n-1]
		switch {
		case slices.ContainsFunc(m.latest, func(known try) bool { return known.stamp == t.stamp && known.count == t.count }):
			return nil
		case t.stamp.epoch < last.stamp.epoch:
			return kerr.InvalidProducerEpoch
		case t.stamp.epoch > last.stamp.epoch && t.stamp.sequence == 0:
			m.latest = nil
		case t.stamp.epoch > last.stamp.epoch, int64(t.stamp.sequence) != (int64(last.stamp.sequence)+int64(last.count))%(1<<31):
			return kerr.OutOfOrderSequenceNumber
		}
	}
	m.latest = append(m.latest[max(len(m.latest)-4, 0):], t)
	m.log = append(m.log, t.name)
	return nil
}

// queueRig is a queue, a leader, and the requests between them.
type queueRig struct {
	queue
	modelLeader
	made       uint64
	inFlight   []*batch
	stragglers []try
	outcomes   map[uint64][]driver.Outcome
}

func newQueueRig(first stamp) *queueRig {
	r := &queueRig{outcomes: map[uint64][]driver.Outcome{}}
	r.next, r.end = first, func(e ending) { r.outcomes[e.batch.tokens[0]] = append(r.outcomes[e.batch.tokens[0]], e.outcome) }
	return r
}

func (r *queueRig) make(messages int) {
	r.made++
	b := &batch{tokens: make([]uint64, messages), opened: time.Unix(int64(r.made), 0)}
	b.tokens[0] = r.made
	r.batches = append(r.batches, b)
}

func (r *queueRig) send() {
	for b := r.ready(); b != nil; b = r.ready() {
		r.launch(b)
		r.inFlight = append(r.inFlight, b)
	}
}

// settle gives the oldest request in flight its fate.
func (r *queueRig) settle(fate string) {
	if len(r.inFlight) == 0 {
		return
	}
	b := r.inFlight[0]
	r.inFlight = r.inFlight[1:]
	sent := try{b.stamp, b.tokens[0], int32(len(b.tokens))}
	switch fate {
	case "arrives":
		r.answer(b, r.append(sent))
	case "loses its answer":
		_ = r.append(sent)
		r.answer(b, kerr.NotLeaderForPartition)
	case "never leaves":
		r.answer(b, unwrittenError{io.EOF})
	case "is refused":
		r.answer(b, kerr.MessageTooLarge)
	case "straggles":
		if r.idempotent() { // without, closing the connection drops what is unsent
			r.stragglers = append(r.stragglers, sent)
		}
		fallthrough
	default:
		r.answer(b, io.EOF)
	}
}

func (r *queueRig) drain() {
	for range 20 * (len(r.batches) + 1) {
		r.send()
		r.settle("arrives")
	}
}

func TestQueueStoresNothingTwiceOrOutOfOrder(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := newQueueRig(rapid.SampledFrom([]stamp{{producer: 1}, {producer: 1, sequence: math.MaxInt32 - 3}, noStamp}).Draw(t, "first"))
		harmless := r.idempotent()
		fates := rapid.SampledFrom([]string{"arrives", "arrives", "arrives", "loses its answer", "is lost", "never leaves", "straggles", "is refused"})
		for range rapid.IntRange(1, 150).Draw(t, "steps") {
			switch step := rapid.IntRange(0, 19).Draw(t, "step"); {
			case step < 4:
				for range rapid.IntRange(1, 8).Draw(t, "batches") {
					r.make(rapid.IntRange(1, 2).Draw(t, "messages"))
				}
			case step < 10:
				r.send()
			case step < 18:
				fate := fates.Draw(t, "fate")
				harmless = harmless && fate != "is refused"
				r.settle(fate)
			case step == 18 && len(r.stragglers) > 0:
				_ = r.append(r.stragglers[0])
				r.stragglers = r.stragglers[1:]
			case step == 19:
				harmless = false
				r.expire(time.Unix(rapid.Int64Range(0, int64(r.made)).Draw(t, "by"), 0), io.EOF, io.EOF)
			}
		}
		r.drain()
		r.make(1)
		r.drain()
		for _, late := range r.stragglers {
			_ = r.append(late)
		}

		if !slices.IsSorted(r.log) || len(slices.Compact(slices.Clone(r.log))) != len(r.log) || !slices.Contains(r.log, r.made) {
			t.Fatalf("of %d batches the leader stored %v", r.made, r.log)
		}
		for name := uint64(1); name <= r.made; name++ {
			outcomes, stored := r.outcomes[name], slices.Contains(r.log, name)
			if len(outcomes) != 1 || outcomes[0] == driver.Acknowledged && !stored || outcomes[0] == driver.Failed && stored || harmless && !stored {
				t.Fatalf("batch %d ended %v, and the leader stored %v", name, outcomes, r.log)
			}
		}
	})
}

func TestQueueFillsThePipeOnceTheLeaderKnowsIt(t *testing.T) {
	for first, want := range map[stamp]int{{producer: 1}: maxFlying, noStamp: maxFlying} {
		r := newQueueRig(first)
		for range 10 {
			r.make(1)
		}
		r.send()
		before := len(r.inFlight)
		r.settle("arrives")
		r.send()
		if before != 1 || len(r.inFlight) != want {
			t.Errorf("from %+v: %d in flight and then %d, want 1 and then %d", first, before, len(r.inFlight), want)
		}
	}
}

// After an unclean election, a leader lacks batches that were acknowledged.
func TestQueueCarriesOnWhenTheLeaderHasLostBatches(t *testing.T) {
	r := newQueueRig(stamp{producer: 1})
	for range 3 {
		r.make(1)
	}
	r.drain()
	r.latest, r.log = r.latest[:1], r.log[:1]
	r.make(1)
	r.make(1)
	r.drain()
	if !slices.Equal(r.log, []uint64{1, 4, 5}) || r.outcomes[4][0] != driver.Acknowledged {
		t.Errorf("stored %v, with outcomes %v", r.log, r.outcomes)
	}
}

func TestQueueAfterAFullPipeOfLostAnswers(t *testing.T) {
	all := []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for fate, second := range map[string]driver.Outcome{"arrives": driver.Acknowledged, "is refused": driver.Unknown} {
		// The sequence wraps on the way.
		r := newQueueRig(stamp{producer: 1, sequence: math.MaxInt32 - 2})
		for range all {
			r.make(1)
		}
		r.send()
		r.settle("arrives")
		r.send()
		for len(r.inFlight) > 0 {
			r.settle("loses its answer")
		}
		r.send()
		r.settle(fate)
		r.drain()
		if !slices.Equal(r.log, all) || r.outcomes[2][0] != second || r.outcomes[4][0] != second {
			t.Errorf("when the second try %s: stored %v, with outcomes %v", fate, r.log, r.outcomes)
		}
	}
}
