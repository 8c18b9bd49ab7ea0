package kafka

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/perfrun/perfrun/internal/driver"
)

var codecs = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// producer writes messages straight into record batches, and leaves connections,
// credentials and versions to the library. The library's own producer keeps a
// record and a promise for each message, which costs more than all the rest of a gateway.
type producer struct {
	*kafkaDriver
	name       string
	own        []int // topics
	client     *kgo.Client
	done       driver.Completion
	maxBody    int // 0 if the broker does not tell
	batchBytes int
	linger     time.Duration
	first      stamp // of each partition
	depth      int   // requests in flight to one broker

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

func (d *kafkaDriver) Producer(ctx context.Context, gateway int, topics []int, done driver.Completion) (driver.Producer, error) {
	p := &producer{
		kafkaDriver: d, name: d.config.Gateway(gateway), own: topics, done: done, first: noStamp, depth: 1,
		linger: min(d.settings.Linger.Std(), d.config.SendTimeout()/2), // which leaves time for the answer
		queues: map[int]*listedQueue{}, brokers: map[int32]*brokerState{},
	}
	options := []kgo.Opt{kgo.MaxVersions(versions())}
	if d.acks() == 0 {
		options = append(options, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	}
	var err error
	if p.client, err = d.client(p.name, options...); err != nil {
		return nil, err
	}
	if err := p.connect(ctx); err != nil {
		p.client.Close()
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	p.life, p.stop = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alarm = time.AfterFunc(0, p.awake)
	p.swept = time.AfterFunc(0, p.sweep)
	return p, nil
}

func (d *kafkaDriver) acks() int16 {
	switch d.settings.Acks {
	case "0":
		return 0
	case "1":
		return 1
	}
	return -1
}

func (p *producer) connect(ctx context.Context) error {
	if err := p.reach(ctx, p.client, driver.ReadyTimeout); err != nil {
		return err
	}
	limit, err := p.batchLimit(ctx, kadm.NewClient(p.client))
	if err != nil {
		return err
	}
	p.maxBody = max(limit-framing, 0)
	p.batchBytes = p.batchSize()
	return retryAdmin(ctx, func(ctx context.Context) (err error) {
		if p.routes, err = p.askRoutes(ctx); err == nil && p.settings.Idempotence && p.acks() == -1 {
			err = p.identify(ctx)
		}
		return err
	})
}

func (p *producer) identify(ctx context.Context) error {
	id, epoch, err := p.client.ProducerID(ctx)
	switch {
	case err != nil:
	case id < 0:
		p.log.Warnf("%s: the broker gives no producer id, so there is no idempotence", p.name)
	default:
		p.first, p.depth = stamp{producer: id, epoch: epoch}, dedupWindow
	}
	return err
}

// batchSize bounds a batch of several messages. A larger message travels alone.
func (p *producer) batchSize() int {
	limit := defaultLimit
	if p.maxBody > 0 {
		limit = p.maxBody + framing
	}
	return min(cmp.Or(int(p.settings.BatchSize), limit), limit)
}

func (p *producer) tooLarge(size int) error {
	return &driver.TooLargeError{Size: int64(size), Limit: int64(p.maxBody), Setting: limitSetting}
}

func (p *producer) Send(message driver.Message) {
	if size := len(message.Body); size > cmp.Or(p.maxBody, maxBatch) {
		p.done.End(message.Token, driver.Failed, p.tooLarge(size))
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

func (p *producer) queue(topic, partition int) *listedQueue {
	q := p.queues[topic*p.partitions+partition]
	if q == nil {
		q = &listedQueue{queue: queue{topic: topic, partition: int32(partition), next: p.first}}
		q.leader, q.end = p.routes[topic].leader(q.partition), func(e ending) { p.endings = append(p.endings, e) }
		p.queues[topic*p.partitions+partition] = q
	}
	return q
}

func (p *producer) startBatch(q *listedQueue, message driver.Message) {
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
	if next := q.ready(); next != nil && next.closed && p.brokerState(q.leader).flying < p.depth {
		p.dispatch()
	} else {
		p.wakeAt(b.opened.Add(p.linger))
	}
}

// Flush leaves batches to workload.kafka.linger.
func (p *producer) Flush() {}

func (p *producer) Close() error {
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
