package kafka

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/perfrun/perfrun/internal/driver"
)

const noLeader = -1

var errRenumbered = errors.New("the broker refused or lost an earlier batch, and cannot say whether it has this one")

// unwrittenError is the failure of a request that never left.
type unwrittenError struct{ error }

// ending is the outcome of a batch's sends.
type ending struct {
	batch   *batch
	outcome driver.Outcome
	err     error
	spare   bool // nothing else has the batch now
}

// queue decides when each of a partition's batches is sent, and sent again, so
// that the broker stores none twice and none out of order. It does no I/O.
type queue struct {
	topic     int
	partition int32
	leader    int32
	next      stamp // noStamp without idempotence

	batches []*batch // oldest first
	flying  int
	// steady means that the leader took the latest batch, and so with idempotence will
	// refuse a gap after it. Only then is more than one in flight, and they are the first ones.
	steady bool
	gap    bool  // the broker expects another sequence than the next to be sent
	cause  error // of the latest failure, until a batch gets through
	end    func(ending)
}

func (q *queue) idempotent() bool { return q.next.producer >= 0 }

// open returns the batch that still takes messages, or nil.
func (q *queue) open() *batch {
	if last := len(q.batches) - 1; last >= 0 && !q.batches[last].closed {
		return q.batches[last]
	}
	return nil
}

// ready returns the batch that may be sent next, or nil.
func (q *queue) ready() *batch {
	waits := q.flying > 0 && !q.steady || q.flying == maxFlying
	if waits || q.leader == noLeader || q.flying >= len(q.batches) || q.next.epoch == math.MaxInt16 {
		return nil
	}
	return q.batches[q.flying]
}

// launch notes that the ready batch is in a request.
func (q *queue) launch(b *batch) {
	q.flying++
	if !b.tried {
		b.closed, b.tried, b.stamp = true, true, q.next
		if q.idempotent() {
			q.next.sequence = (q.next.sequence + int32(len(b.tokens))) & math.MaxInt32
		}
	}
}

func (q *queue) follow(leader int32) {
	q.leader, q.steady = leader, false
}

// answer takes the results of launched batches, in the order of their launch.
func (q *queue) answer(b *batch, err error) {
	q.flying--
	first := b == q.batches[0]
	if err == nil || errors.Is(err, kerr.DuplicateSequenceNumber) {
		q.steady = first && !q.gap && (q.steady || q.flying == 0)
		q.cause = nil
		q.remove(b, driver.Acknowledged, nil)
	} else {
		q.fail(b, first, err)
	}
	if q.gap && q.flying == 0 {
		q.renumber()
	}
}

func (q *queue) fail(b *batch, first bool, err error) {
	q.steady = false
	if first {
		q.cause = err
	}
	if _, ok := errors.AsType[unwrittenError](err); ok {
		if !q.idempotent() { // else later sequences follow from its stamp
			b.tried = false
			if b.ended || q.flying > 0 { // a newer one may have left
				q.drop(b, err)
			}
		}
		return
	}
	if !refused(err) {
		b.maybeStored = true // a leader that steps down says so even of a batch that it has written
	}
	switch {
	case !q.idempotent(): // the broker would store a second try again
		q.drop(b, err)
	case !first, !refused(err): // it goes again in its turn
	case isSequenceError(err):
		q.gap = true
	default:
		q.gap = true
		q.drop(b, err)
	}
}

// renumber starts the sequences again in a new epoch, which makes the broker refuse
// late batches of the old one. It cannot deduplicate across epochs, so a batch that may be stored is not sent again.
func (q *queue) renumber() {
	q.gap, q.steady, q.next.epoch, q.next.sequence = false, false, q.next.epoch+1, 0
	for _, b := range slices.Clone(q.batches) {
		b.tried = false
		if b.maybeStored || b.ended {
			q.drop(b, errRenumbered)
		}
	}
}

// expire ends the sends of batches that were opened by a time. One that has been
// tried stays, because the next batch's sequence follows from it.
func (q *queue) expire(by time.Time, unanswered, unsent error) {
	q.batches = slices.DeleteFunc(q.batches, func(b *batch) bool {
		if !b.ended && !b.opened.After(by) {
			b.ended = true
			if b.tried {
				q.end(ending{batch: b, outcome: driver.Unknown, err: q.withCause(unanswered)})
			} else {
				q.end(ending{batch: b, outcome: driver.Failed, err: q.withCause(unsent)})
			}
		}
		return b.ended && !b.tried
	})
}

func (q *queue) withCause(reason error) error {
	if q.cause == nil {
		return reason
	}
	return fmt.Errorf("%w; the last error was: %v", reason, q.cause)
}

func (q *queue) drop(b *batch, err error) {
	if b.maybeStored {
		q.remove(b, driver.Unknown, err)
	} else {
		q.remove(b, driver.Failed, err)
	}
}

func (q *queue) remove(b *batch, outcome driver.Outcome, err error) {
	at := slices.Index(q.batches, b)
	q.batches = slices.Delete(q.batches, at, at+1)
	if !b.ended {
		b.ended = true
		q.end(ending{batch: b, outcome: outcome, err: err, spare: true})
	}
}

// refused reports whether the broker says that this try stored nothing, and that the same try never will.
func refused(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable && answer != kerr.UnknownServerError
}

func isSequenceError(err error) bool {
	return errors.Is(err, kerr.OutOfOrderSequenceNumber) || errors.Is(err, kerr.UnknownProducerID) || errors.Is(err, kerr.InvalidProducerEpoch)
}
