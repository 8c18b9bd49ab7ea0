package pulsarclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/perfrun/perfrun/internal/driver"
)

// auditBytes is roughly what the reader of one partition holds.
const auditBytes = 4 << 20

// keepAll sets the policies under which a topic loses nothing to the broker's limits. With unlimited retention
// its messages stay even if they expire, are evicted from a backlog, or lose their subscription.
func (d *pulsarDriver) keepAll(ctx context.Context, path string) error {
	const noQuota = `{"limitSize":-1,"limitTime":-1,"policy":"producer_request_hold"}`
	for _, policy := range [][2]string{
		{"/retention", `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`},
		{"/backlogQuota?backlogQuotaType=destination_storage", noQuota},
		{"/backlogQuota?backlogQuotaType=message_age", noQuota},
	} {
		if err := d.admin.change(ctx, http.MethodPost, path+policy[0], policy[1], 0); err != nil {
			return err
		}
	}
	return nil
}

// position is an entry's place in a partition.
type position struct{ ledger, entry int64 }

func (p position) before(other position) bool {
	return cmp.Or(cmp.Compare(p.ledger, other.ledger), cmp.Compare(p.entry, other.entry)) < 0
}

// ReadBack uses the library's reader under either client. It starts at the first stored
// message, wherever the broker now takes the audit's subscription to be.
func (d *pulsarDriver) ReadBack(ctx context.Context, audit driver.Audit) error {
	defer d.admin.client.CloseIdleConnections()
	return driver.ReadEach(int(d.config.Workload.Topics)*d.partitions, func(i int) error {
		topic, name := i/d.partitions, d.partition(i/d.partitions, i%d.partitions)
		var last *position
		err := driver.Persist(ctx, func(ctx context.Context) (err error) {
			last, err = d.lastEntry(ctx, name, audit)
			return err
		})
		if err == nil && last != nil {
			err = d.readUpTo(ctx, topic, name, *last, audit)
		}
		if err != nil {
			return fmt.Errorf("cannot read topic %s: %w", name, err)
		}
		return nil
	})
}

// lastEntry is nil for a partition that is empty or gone.
func (d *pulsarDriver) lastEntry(ctx context.Context, name string, audit driver.Audit) (*position, error) {
	answer, err := d.admin.call(ctx, http.MethodGet, strings.Replace(name, "://", "/", 1)+"/internalStats", "")
	// A web server that is still starting has no such page either, but gives no reason.
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.status == http.StatusNotFound && refusal.reason != http.StatusText(refusal.status) {
		audit.Vanished("topic " + name)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var stats struct {
		LastConfirmedEntry string
		NumberOfEntries    int64
		Cursors            map[string]struct{}
	}
	var last position
	if err = json.Unmarshal(answer, &stats); err == nil {
		_, err = fmt.Sscanf(stats.LastConfirmedEntry, "%d:%d", &last.ledger, &last.entry)
	}
	if err != nil {
		return nil, fmt.Errorf("the broker's statistics do not say where it ends: %w", err)
	}
	held := d.config.Application(d.config.Audit())
	if _, found := stats.Cursors[held]; !found { // as when a client has made the topic anew
		audit.Vanished(fmt.Sprintf("subscription %s of topic %s", held, name))
	}
	audit.Read(nil)
	if stats.NumberOfEntries == 0 && last.entry < 0 {
		return nil, nil
	}
	return &last, nil
}

func (d *pulsarDriver) readUpTo(ctx context.Context, topic int, name string, last position, audit driver.Audit) error {
	var reader pulsar.Reader
	client, err := d.connect(ctx, d.config.Application(d.config.Audit()), func(client pulsar.Client) (err error) {
		reader, err = client.CreateReader(pulsar.ReaderOptions{
			Topic: name, StartMessageID: pulsar.EarliestMessageID(), BackoffPolicyFunc: newBackoff,
			ReceiverQueueSize: max(min(auditBytes/int(d.config.Workload.Payload.Largest()), 4096), 2),
		})
		return err
	})
	if err != nil {
		return err
	}
	defer closeClient(client)
	for at := (position{-1, -1}); ; {
		message, err := reader.Next(ctx)
		if err != nil {
			return fmt.Errorf("the broker gave nothing after entry %d:%d, although the last is %d:%d", at.ledger, at.entry, last.ledger, last.entry)
		}
		audit.Read([]driver.Delivery{{Topic: topic, Key: driver.ParseKey(message.Key()), Body: message.Payload()}})
		id := message.ID()
		if at = (position{id.LedgerID(), id.EntryID()}); !at.before(last) && (id.BatchIdx() < 0 || id.BatchIdx() >= id.BatchSize()-1) {
			return nil
		}
	}
}
