package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
)

// moment counts a witness's events, and so orders them with the sends.
type moment uint64

// witness knows when a send that franz-go has given up is provably not stored. The library's error does not say:
// it gives one batch's error to all of the partition's records, even those in flight, and forgets their earlier tries.
type witness struct {
	log        *driver.Log
	name       string
	idempotent bool
	compressor kgo.Compressor // nil for none

	events atomic.Uint64

	mu       sync.Mutex
	packed   moment           // when a batch was last put into a request
	unsure   moment           // when a try last ended that may have stored its batch
	refusals map[place]moment // when each partition last refused a batch for good
	cause    error            // of the latest failure, until a batch gets through
}

func (w *witness) now() moment { return moment(w.events.Load()) }

// note sets at to a new moment.
func (w *witness) note(at *moment) { *at = moment(w.events.Add(1)) }

// Compress is the one call that the library makes for each batch on its way out, under the lock with which it fails a batch.
func (w *witness) Compress(buffer *bytes.Buffer, records []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w.mu.Lock()
	w.note(&w.packed)
	w.mu.Unlock()
	if w.compressor == nil {
		return records, kgo.CodecNone
	}
	return w.compressor.Compress(buffer, records, flags...)
}

// answered takes a broker's answer for one batch, before the library has it.
func (w *witness) answered(at place, err error) {
	if err != nil { // a later try may succeed, and then no outcome tells of this
		w.log.Warnf("%s: a batch for %s/%d: %v", w.name, at.topic, at.partition, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		w.cause = nil
	case isSequenceError(err): // it stored nothing, and mostly follows from another error
	case refused(err) && !errors.Is(err, kerr.DuplicateSequenceNumber):
		w.refusals[at] = moment(w.events.Add(1))
	default: // a leader that steps down says so even of a batch that it has written
		w.cause = err
		w.note(&w.unsure)
	}
}

// lost takes the end of a connection on which answers were due.
func (w *witness) lost(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cause = err
	w.note(&w.unsure)
}

func (w *witness) unreachable(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cause = err
}

// judge takes a partition's failed sends in their order.
func (w *witness) judge(at place, since moment, err error) driver.Outcome {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.packed <= since {
		return driver.Failed
	}
	if !refused(err) || w.refusals[at] <= since || w.unsure > since {
		return driver.Unknown
	}
	// With idempotence the broker refuses all behind a gap. Without, only the first send is sure to be in the refused batch.
	if !w.idempotent {
		w.note(&w.unsure)
	}
	return driver.Failed
}

func (w *witness) withCause(reason error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cause == nil || errors.Is(reason, w.cause) {
		return reason
	}
	return fmt.Errorf("%w; the last error was: %v", reason, w.cause)
}
