package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fullRequest takes no further batch. Brokers hang up on 100 MiB.
	fullRequest = 16 << 20
	// replicaPatience is how long a leader waits for its followers.
	replicaPatience = 10 * time.Second
)

var errNotInAnswer = errors.New("the broker's answer left out a partition")

// cargo is one batch of a request.
type cargo struct {
	queue *queue
	batch *batch
	id    [16]byte // of the topic
	err   error
}

// request is at most one batch of each partition, on its way to their leader.
type request struct {
	link  *link
	cargo []cargo
	bytes int

	// These keep a broker's requests, and then their answers, in order.
	written, answered chan struct{}
}

// inOrder tells when the library is writing a request, so that the next can
// follow it. The library's call only returns with the answer.
type inOrder struct {
	*kmsg.ProduceRequest
	writing func()
}

func (r inOrder) AppendTo(wire []byte) []byte {
	r.writing()
	return r.ProduceRequest.AppendTo(wire)
}

// produce sends a request once the one before has been written, and notes each batch's result.
func (p *producer) produce(ctx context.Context, r *request, previous <-chan struct{}) {
	writing := sync.OnceFunc(func() { close(r.written) })
	defer writing()
	body := p.pack(r)
	var message kmsg.Request = inOrder{body, writing}
	if body.Acks == 0 {
		message = body // only of its own type does the library know that no answer comes
	}
	<-previous
	response, err := p.client.Broker(int(r.link.broker)).Request(ctx, message)
	switch {
	case err != nil:
		for i := range r.cargo {
			r.cargo[i].err = err
		}
	case body.Acks != 0:
		p.unpack(r, response.(*kmsg.ProduceResponse))
	}
}

func (p *producer) pack(r *request) *kmsg.ProduceRequest {
	body := kmsg.NewPtrProduceRequest()
	body.Acks, body.TimeoutMillis = p.acks(), int32(replicaPatience.Milliseconds())
	places := map[int]int{}
	for _, c := range r.cargo {
		place, known := places[c.queue.topic]
		if !known {
			place = len(body.Topics)
			places[c.queue.topic] = place
			body.Topics = append(body.Topics, kmsg.ProduceRequestTopic{Topic: p.topics[c.queue.topic], TopicID: c.id})
		}
		c.batch.compress(p.compressor)
		topic := &body.Topics[place]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: c.queue.partition, Records: c.batch.seal()})
	}
	return body
}

func (p *producer) unpack(r *request, response *kmsg.ProduceResponse) {
	// Newer versions name a topic by its id, and older ones by its name.
	type place struct {
		name      string
		id        [16]byte
		partition int32
	}
	answers := map[place]error{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err := kerr.ErrorForCode(partition.ErrorCode)
			if err != nil && partition.ErrorMessage != nil {
				err = fmt.Errorf("%w %s", err, *partition.ErrorMessage)
			}
			answers[place{topic.Topic, topic.TopicID, partition.Partition}] = err
		}
	}
	for i := range r.cargo {
		c := &r.cargo[i]
		err, found := answers[place{id: c.id, partition: c.queue.partition}]
		if !found {
			err, found = answers[place{name: p.topics[c.queue.topic], partition: c.queue.partition}]
		}
		if c.err = err; !found {
			c.err = errNotInAnswer
		}
	}
}
