package kafka

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
)

// bulkProducer writes messages straight into record batches, and leaves connections,
// credentials and versions to the library. The library's own producer keeps a
// record and a promise for each message, which costs more than all the rest of a gateway.
type bulkProducer struct {
	*kafkaDriver
	name       string
	own        []int // topics
	client     *kgo.Client
	done       driver.Completion
	limits     limits
	maxBody    int
	batchBytes int // a larger message travels alone
	linger     time.Duration
	first      stamp // of each partition

	life    context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu              sync.Mutex
	queues          map[int]*listedQueue
	waiting         []*listedQueue // those that have batches
	routes          map[int]route
	brokers         map[int32]*brokerState
	endings         []ending
	alarm, swept    *time.Timer
	wake, sought    time.Time
	seeking, closed bool
}

func (d *kafkaDriver) newBulkProducer(ctx context.Context, name string, l limits, topics []int, done driver.Completion) (*bulkProducer, error) {
	p := &bulkProducer{
		kafkaDriver: d, name: name, own: topics, done: done, first: noStamp, linger: d.linger(),
		limits: l, maxBody: cmp.Or(l.maxBody(), maxBatch), batchBytes: l.batchBytes(int(d.settings.BatchSize)),
		queues: map[int]*listedQueue{}, brokers: map[int32]*brokerState{},
	}
	var options []kgo.Opt
	if !d.wantsIdempotence() {
		options = d.withoutIdempotence(d.dial)
	}
	var err error
	if p.client, err = d.connect(ctx, name, options...); err != nil {
		return nil, err
	}
	err = retryAdmin(ctx, func(ctx context.Context) (err error) {
		p.routes, err = p.askRoutes(ctx)
		return err
	})
	if err == nil && d.wantsIdempotence() {
		p.first, err = d.identify(ctx, name, p.client)
	}
	if err != nil {
		p.client.Close()
		return nil, err
	}
	p.life, p.stop = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alarm = time.AfterFunc(0, p.awake)
	p.swept = time.AfterFunc(0, p.sweep)
	return p, nil
}

func (p *bulkProducer) Send(message driver.Message) {
	if size := len(message.Body); size > p.maxBody {
		p.done.End(message.Token, driver.Failed, p.limits.tooLarge(size))
		return
	}
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		p.done.End(message.Token, driver.Failed, driver.ErrClosed)
		return
	}
	q := p.queue(message.Topic, p.config.Partition(message.Device, p.partitions))
	if b := q.open(); b != nil && b.fits(len(message.Body), p.batchBytes) {
		b.add(message.Device, message.Body, message.Token)
	} else {
		p.startBatch(q, message)
	}
	p.mu.Unlock()
}

func (p *bulkProducer) queue(topic, partition int) *listedQueue {
	q := p.queues[topic*p.partitions+partition]
	if q == nil {
		q = &listedQueue{queue: queue{topic: topic, partition: int32(partition), next: p.first}}
		q.leader, q.end = p.routes[topic].leader(q.partition), func(e ending) { p.endings = append(p.endings, e) }
		p.queues[topic*p.partitions+partition] = q
	}
	return q
}

func (p *bulkProducer) startBatch(q *listedQueue, message driver.Message) {
	room := len(message.Body) + framing
	if full := q.open(); full != nil { // the next will probably be as large
		full.closed, room = true, max(room, len(full.wire))
	}
	b := newBatch(time.Now(), room)
	b.add(message.Device, message.Body, message.Token)
	b.closed = !b.fits(0, p.batchBytes)
	q.batches = append(q.batches, b)
	if !q.listed {
		q.listed, p.waiting = true, append(p.waiting, q)
	}
	if next := q.ready(); next != nil && next.closed && p.brokerState(q.leader).flying < maxFlying {
		p.dispatch()
	} else {
		p.wakeAt(b.opened.Add(p.linger))
	}
}

// Copies marks a driver.Copier.
func (p *bulkProducer) Copies() {}

// Flush leaves batches to workload.kafka.linger.
func (p *bulkProducer) Flush() {}

func (p *bulkProducer) Close() error {
	p.mu.Lock()
	p.closed = true
	p.alarm.Stop()
	p.swept.Stop()
	for _, q := range p.waiting {
		q.expire(time.Now(), driver.ErrClosed, driver.ErrClosed)
	}
	p.unlockAndReport()
	p.stop()
	p.client.Close()
	p.workers.Wait()
	return nil
}
