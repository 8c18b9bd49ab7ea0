package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// replicaTimeout is how long a leader waits for its followers.
const replicaTimeout = 10 * time.Second

var errNotInAnswer = errors.New("the broker's answer left out a partition")

// requestBatch is one batch of a request.
type requestBatch struct {
	queue *listedQueue
	batch *batch
	err   error
}

// request is at most one batch of each partition, on its way to their leader.
type request struct {
	brokerState *brokerState
	batches     []requestBatch
	bytes       int

	// These keep a broker's requests, and then their answers, in order.
	written, answered chan struct{}
}

// inOrder tells when the library is writing a request, so that the next can follow
// it: the library's call only returns with the answer. It also keeps the request's
// acks, which in a bare request the library replaces with its own.
type inOrder struct {
	*kmsg.ProduceRequest
	writing func()
}

func (r inOrder) AppendTo(wire []byte) []byte {
	r.writing()
	return r.ProduceRequest.AppendTo(wire)
}

// produce sends a request once the one before has been written, and notes each batch's result.
func (p *bulkProducer) produce(ctx context.Context, r *request, previous <-chan struct{}) {
	letNext := sync.OnceFunc(func() { close(r.written) })
	defer letNext()
	var left atomic.Bool
	body := p.pack(r)
	var message kmsg.Request = inOrder{body, func() { left.Store(true); letNext() }}
	if body.Acks == 0 {
		message = body // if it is wrapped, the library waits for an answer that never comes
		left.Store(true)
	}
	<-previous
	response, err := p.client.Broker(int(r.brokerState.broker)).Request(ctx, message)
	if err == nil {
		if body.Acks != 0 {
			p.unpack(r, response.(*kmsg.ProduceResponse))
		}
		return
	}
	if ctx.Err() == nil {
		p.log.Warnf("%s cannot send to broker %d: %v", p.name, r.brokerState.broker, err)
	}
	if !left.Load() {
		err = unwrittenError{err}
	}
	for i := range r.batches {
		r.batches[i].err = err
	}
}

func (p *bulkProducer) pack(r *request) *kmsg.ProduceRequest {
	body := kmsg.NewPtrProduceRequest()
	body.Acks, body.TimeoutMillis = p.acks(), int32(replicaTimeout.Milliseconds())
	places := map[int]int{}
	for _, c := range r.batches {
		place, known := places[c.queue.topic]
		if !known {
			place = len(body.Topics)
			places[c.queue.topic] = place
			body.Topics = append(body.Topics, kmsg.ProduceRequestTopic{Topic: p.topics[c.queue.topic]})
		}
		c.batch.compress(p.compressor)
		topic := &body.Topics[place]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: c.queue.partition, Records: c.batch.seal()})
	}
	return body
}

// eachAnswer calls visit with the result of each batch of a request.
func eachAnswer(response *kmsg.ProduceResponse, visit func(place, error)) {
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err := kerr.ErrorForCode(partition.ErrorCode)
			if err != nil && partition.ErrorMessage != nil {
				err = fmt.Errorf("%w %s", err, *partition.ErrorMessage)
			}
			visit(place{topic.Topic, partition.Partition}, err)
		}
	}
}

func (p *bulkProducer) unpack(r *request, response *kmsg.ProduceResponse) {
	answers := map[place]error{}
	eachAnswer(response, func(at place, err error) { answers[at] = err })
	for i := range r.batches {
		c := &r.batches[i]
		var found bool
		if c.err, found = answers[place{p.topics[c.queue.topic], c.queue.partition}]; !found {
			c.err = errNotInAnswer
		}
		if c.err != nil { // a later try may succeed, and then no outcome tells of this
			p.log.Warnf("%s: a batch for %s/%d: %v", p.name, p.topics[c.queue.topic], c.queue.partition, c.err)
		}
	}
}
