// Package faulty plants delivery faults in what a driver hands to application 0,
// so that tests can show each being found.
package faulty

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
)

// Each fault takes a message of its own, early in the run.
var kinds = []string{"droptail", "swap", "drop", "duplicate", "corrupt", "foreign", "key"}

// Wrap plants the faults of a spec such as "drop=5,swap=2". Each one adds to the counts:
//
//	drop       1 lost
//	droptail   1 lost: the last messages of one device, which must send that many
//	duplicate  1 duplicate
//	swap       1 out of order; a device must send two messages in one stage
//	corrupt    1 invalid: a damaged copy, beside the sound message
//	key        1 invalid: a copy under another key, beside the sound message
//	foreign    1 foreign
//
// To be last, a droptail message is held back for good unless enough others of
// its device follow, so with it every drain runs to its timeout. With a warm-up,
// the ones held over are delivered late, in order.
func Wrap(d driver.Driver, spec string) (driver.Driver, error) {
	f := &faulty{Driver: d, left: map[string]int{}, swapped: map[uint32]driver.Delivery{}}
	for item := range strings.SplitSeq(spec, ",") {
		kind, text, _ := strings.Cut(strings.TrimSpace(item), "=")
		count, err := strconv.Atoi(text)
		if item != "" && (err != nil || count < 0 || !slices.Contains(kinds, kind)) {
			return nil, fmt.Errorf("cannot plant %q: write KIND=COUNT, where KIND is one of %s", item, strings.Join(kinds, ", "))
		}
		f.left[kind] += count
	}
	return f, nil
}

type faulty struct {
	driver.Driver

	mu      sync.Mutex
	left    map[string]int
	swapped map[uint32]driver.Delivery // by device, until its next message
	tail    []driver.Delivery          // the latest of device 0
}

// Settle keeps the wrapped driver's, which embedding an interface would hide.
func (f *faulty) Settle(ctx context.Context, application int) error {
	if settler, ok := f.Driver.(driver.Settler); ok {
		return settler.Settle(ctx, application)
	}
	return nil
}

func (f *faulty) Consumer(ctx context.Context, application, consumer int, handle driver.Handler) (driver.Consumer, error) {
	if application != 0 {
		return f.Driver.Consumer(ctx, application, consumer, handle)
	}
	return f.Driver.Consumer(ctx, application, consumer, func(batch []driver.Delivery) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var changed []driver.Delivery
		for _, d := range batch {
			changed = append(changed, f.plant(d)...)
		}
		handle(changed)
	})
}

// plant returns what to deliver in place of d.
func (f *faulty) plant(d driver.Delivery) []driver.Delivery {
	var h message.Header
	if h.Open(d.Body) != message.Sound {
		return []driver.Delivery{d}
	}
	if earlier, ok := f.swapped[h.Device]; ok {
		delete(f.swapped, h.Device)
		return []driver.Delivery{d, earlier}
	}
	other := driver.Delivery{Topic: d.Topic, Key: d.Key, Body: bytes.Clone(d.Body)}
	switch {
	case h.Device == 0 && f.left["droptail"] > 0:
		f.tail = append(f.tail, other)
		over := max(len(f.tail)-f.left["droptail"], 0)
		released := f.tail[:over:over]
		f.tail = f.tail[over:]
		return released
	case f.take("swap"):
		f.swapped[h.Device] = other
		return nil
	case f.take("drop"):
		return nil
	case f.take("duplicate"):
	case f.take("corrupt"):
		other.Body[(4+7*f.left["corrupt"])%len(other.Body)] ^= 0x40
	case f.take("foreign"):
		h.Run++
		h.Seal(other.Body)
	case f.take("key"):
		other.Key++
	default:
		return []driver.Delivery{d}
	}
	return []driver.Delivery{d, other}
}

func (f *faulty) take(kind string) bool {
	if f.left[kind] == 0 {
		return false
	}
	f.left[kind]--
	return true
}
