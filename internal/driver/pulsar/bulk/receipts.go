package bulk

import (
	"fmt"
)

// receipts takes one connection's answers to sends.
type receipts struct {
	*producer
	tokens []uint64
}

func (r *receipts) take(answer *command) error {
	id, sequence := answer.number[1], answer.number[2]
	if answer.kind == kindMessage || id >= uint64(len(r.outlets)) || r.outlets[id] == nil {
		return errMalformed
	}
	o := r.outlets[id]
	if answer.kind == kindSendError {
		return o.refused(sequence, &refusal{answer.number[3], string(answer.bytes[4])})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(o.queue) == 0 || sequence < o.queue[0].first: // it has timed out
	case sequence == o.queue[0].first:
		e := o.pop()
		r.tokens = append(r.tokens, e.tokens...)
		e.release()
	default:
		return fmt.Errorf("the broker confirmed message %d before %d", sequence, o.queue[0].first)
	}
	return nil
}

func (r *receipts) drain() {
	if len(r.tokens) > 0 {
		r.done.Acknowledge(r.tokens)
		r.tokens = r.tokens[:0]
	}
}

// refused gives up an entry that the broker will never take. After any other error the connection
// is dropped and all is sent again in order, as Pulsar's own clients do.
func (o *outlet) refused(sequence uint64, cause *refusal) error {
	if cause.code != codeTerminated && cause.code != codeNotAllowed {
		return cause
	}
	o.giveUp(cause, func(e *entry) bool { return e.first <= sequence && sequence <= e.last() })
	return nil
}

func (o *outlet) giveUp(cause error, chosen func(*entry) bool) {
	var kept, dropped []*entry
	o.mu.Lock()
	sent := o.sent
	for i, e := range o.queue {
		if !chosen(e) {
			kept = append(kept, e)
			continue
		}
		dropped = append(dropped, e)
		if i < sent {
			o.sent--
		}
	}
	o.queue = kept
	o.mu.Unlock()
	for _, e := range dropped {
		o.Log.Warnf("a send to %s: %v", o.topic(int(o.id)), cause)
		o.end(e, cause, cause)
	}
}
