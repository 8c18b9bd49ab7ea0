package driver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/wait"
)

// Subscriptions is how many Setup makes: one for each application, and one more for an audit.
func (c Config) Subscriptions() int {
	if c.SendsOnly() {
		return 0
	}
	if c.Workload.Audited() {
		return c.Audit() + 1
	}
	return c.Audit()
}

// Audit is the number of the audit's subscription, which follows those of the applications.
func (c Config) Audit() int { return int(c.Workload.Applications) }

// Audit takes what ReadBack finds. Its methods are safe for concurrent use.
type Audit interface {
	// Read takes stored messages, in any order and however often. One that is stored but
	// cannot be decoded has no Body. An empty batch says that the reading has moved on.
	Read(batch []Delivery)
	// Vanished names something that Setup made and the broker no longer has, such as "stream X".
	Vanished(what string)
	// Note adds a sentence that may explain a loss.
	Note(text string)
}

// LimitError is a limit of the broker's that kept it from holding all messages for the audit.
// What is missing then is not known to be lost.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// Persist repeats one step of a ReadBack until it succeeds, its error is wait.Permanent, or ctx ends.
func Persist(ctx context.Context, attempt func(context.Context) error) error {
	return wait.Retry(ctx, 2*ReconnectDelay, attempt)
}

// ReadEach calls read for each of count partitions, a few at a time. One that fails does not stop
// the others, whose findings still count. The error is the first.
func ReadEach(count int, read func(partition int) error) error {
	const atOnce = 16
	errs, places := make([]error, count), make(chan struct{}, atOnce)
	var all sync.WaitGroup
	for i := range count {
		places <- struct{}{}
		all.Go(func() {
			errs[i] = read(i)
			<-places
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

const (
	// markerPause is how long the deliveries must pause before the markers are sent again.
	markerPause = time.Second
	// markerTimeout is how long the reading waits for the broker to answer the first markers.
	markerTimeout = 3 * time.Second
	// maxMarkerSearch bounds the search for a device of each partition.
	maxMarkerSearch = 1 << 24
)

// Markers reads back from a broker that cannot be asked where a topic ends. It sends a marker to
// each partition, and has read all that the audit's subscription holds once each marker has come.
// It needs nothing but a driver's Producer and Consumer.
type Markers struct {
	Driver     Driver
	Config     Config
	Partitions int // of each topic, as Config.Partition spreads the devices over them
	Consumers  int // that it takes to read all partitions
	// Size is that of the first markers. One as large as any message is dropped by a queue that had no room for that message.
	Size int
	// FullQueue says how to lift the broker's limit on what a subscription holds.
	FullQueue string
}

// markerReading is the state of one Markers.ReadBack.
type markerReading struct {
	Markers
	audit   Audit
	prefix  []byte
	devices []uint32 // one of each partition that has any

	mu           sync.Mutex
	firstTaken   []int // the partitions whose first marker the broker acknowledged
	firstCame    map[int]bool
	firstEnded   int
	awaited      map[int]bool // the partitions of which no marker has come
	lastDelivery time.Time
	refusal      error
}

// ReadBack is Driver.ReadBack. The first markers are sent while the subscription is still unread.
// If the broker drops those and delivers later ones, its queue was full, and the error is a LimitError.
func (m Markers) ReadBack(ctx context.Context, audit Audit) error {
	r := &markerReading{Markers: m, audit: audit, prefix: []byte("perfrun-" + m.Config.Run + " ends "), firstCame: map[int]bool{}, awaited: map[int]bool{}}
	topics := r.chooseDevices()
	var producer Producer
	err := Persist(ctx, func(ctx context.Context) (err error) {
		producer, err = m.Driver.Producer(ctx, int(m.Config.Workload.Gateways), topics, CompletionFunc(r.ended))
		return err
	})
	if err != nil {
		return err
	}
	defer func() { _ = producer.Close() }()
	r.send(producer, true)
	// A broker that takes no more, as with a full disk, may still give all that it has.
	sent := time.Now()
	if err := r.await(ctx, func() bool { return r.firstEnded == len(r.devices) || time.Since(sent) > markerTimeout }); err != nil {
		return fmt.Errorf("the broker did not answer the markers that end the reading: %w", err)
	}
	for index := range m.Consumers {
		var consumer Consumer
		err := Persist(ctx, func(ctx context.Context) (err error) {
			consumer, err = m.Driver.Consumer(ctx, m.Config.Audit(), index, r.handle)
			return err
		})
		if err != nil {
			return err
		}
		defer func() { _ = consumer.Close() }()
	}
	return r.finish(ctx, producer)
}

func (r *markerReading) chooseDevices() (topics []int) {
	w, seen := r.Config.Workload, map[[2]int]bool{}
	for device := uint32(0); device < uint32(min(w.Devices, maxMarkerSearch+w.Topics)) && len(seen) < int(w.Topics)*r.Partitions; device++ {
		place := [2]int{int(device) % int(w.Topics), r.Config.Partition(device, r.Partitions)}
		if !seen[place] {
			r.awaited[len(r.devices)], seen[place] = true, true
			r.devices = append(r.devices, device)
		}
		if device < uint32(w.Topics) {
			topics = append(topics, place[0])
		}
	}
	return topics
}

func (r *markerReading) finish(ctx context.Context, producer Producer) error {
	for {
		var done bool
		since := time.Now()
		err := r.await(ctx, func() bool {
			done = len(r.awaited) == 0
			return done || min(time.Since(since), time.Since(r.lastDelivery)) > markerPause
		})
		if err != nil {
			return fmt.Errorf("the markers that end the reading did not come: %w", err)
		}
		if done {
			break
		}
		r.send(producer, false)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.firstTaken, func(partition int) bool { return !r.firstCame[partition] }) {
		return LimitError("the broker's queue for the audit was full: " + r.FullQueue)
	}
	return nil
}

// await polls a condition under the lock. Its error is the last refusal of a marker, or else the cause of ctx.
func (r *markerReading) await(ctx context.Context, met func() bool) error {
	for {
		r.mu.Lock()
		ok, refusal := met(), r.refusal
		r.mu.Unlock()
		if ok {
			return nil
		}
		if err := wait.Sleep(ctx, 10*time.Millisecond); err != nil {
			return cmp.Or(refusal, err)
		}
	}
}

// send sends a marker to each partition that is still awaited. A token is twice its partition, and one more for a first marker.
func (r *markerReading) send(producer Producer, first bool) {
	for i, device := range r.devices {
		r.mu.Lock()
		awaited := r.awaited[i]
		r.mu.Unlock()
		if !awaited {
			continue
		}
		token, size := uint64(2*i), 0
		if first {
			token, size = token+1, r.Size
		}
		body := fmt.Appendf(bytes.Clone(r.prefix), "%d ", token)
		body = append(body, make([]byte, max(size-len(body), 0))...)
		producer.Send(Message{Topic: int(device) % int(r.Config.Workload.Topics), Device: device, Body: body, Token: token})
	}
	producer.Flush()
}

func (r *markerReading) ended(token uint64, outcome Outcome, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = cmp.Or(err, r.refusal)
	if token%2 == 1 {
		r.firstEnded++
		if outcome == Acknowledged {
			r.firstTaken = append(r.firstTaken, int(token/2))
		}
	}
}

func (r *markerReading) handle(batch []Delivery) {
	var messages []Delivery
	var tokens []int
	for _, d := range batch {
		if rest, marker := bytes.CutPrefix(d.Body, r.prefix); marker {
			token, _, _ := bytes.Cut(rest, []byte(" "))
			tokens = append(tokens, int(ParseKey(token)))
		} else {
			messages = append(messages, d)
		}
	}
	if len(messages) > 0 {
		r.audit.Read(messages)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastDelivery = time.Now()
	for _, token := range tokens {
		delete(r.awaited, token/2)
		if token%2 == 1 {
			r.firstCame[token/2] = true
		}
	}
}
