package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/delivery"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/result"
)

const (
	auditPoll = 100 * time.Millisecond
	// listedFindings bounds the names of what has vanished, and the notes.
	listedFindings = 20
)

// Audit asks an agent to read back all that the broker has stored.
type Audit struct {
	Config    Config
	Manifest  [][]byte          // of all gateways
	SendTimes map[uint32][]Mark // by gateway
	Timeout   time.Duration     // from the last progress
	Longest   time.Duration     // in all
}

// auditor checks what is read back as an application would, apart from order and duplicates.
type auditor struct {
	verifier
	clock *clock.Clock

	// The checker's lock guards the rest.
	checker  *delivery.Checker
	moved    bool // since the watch last looked
	vanished map[string]bool
	notes    []string
}

// ReadBack gives what the broker still has of the acknowledged messages. A broker that cannot
// be read to the end is a finding; the error is for the agent's own trouble.
func ReadBack(ctx context.Context, audit Audit, d driver.Driver, clock *clock.Clock) (result.Audit, error) {
	config := audit.Config
	layout, err := config.layout()
	if err != nil {
		return result.Audit{}, err
	}
	a := &auditor{verifier: newVerifier(config, d, layout), clock: clock, vanished: map[string]bool{}}
	a.checker, err = delivery.New(delivery.Options{
		Application: int(config.Workload.Applications), Layout: layout, Budget: budget.New(config.Budget), Spill: config.Budget > 0, SpillDir: config.SpillDir,
	})
	if err != nil {
		return result.Audit{}, err
	}
	defer func() { _ = a.checker.Close() }()
	for _, chunk := range audit.Manifest {
		if err := expect(a.checker, chunk, layout); err != nil {
			return result.Audit{}, err
		}
	}
	began := time.Now()
	reading, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		stop(a.watch(reading, audit))
	}()
	unfinished := d.ReadBack(reading, a)
	if cause := context.Cause(reading); unfinished != nil && cause != nil && !errors.Is(unfinished, cause) {
		unfinished = fmt.Errorf("%w: %w", cause, unfinished)
	}
	stop(nil)
	<-watched
	found, err := a.findings(unfinished, audit.SendTimes)
	found.Seconds, found.Reason = time.Since(began).Seconds(), driver.Config{Workload: config.Workload}.Mask(found.Reason)
	return found, cmp.Or(err, context.Cause(ctx))
}

func expect(checker *delivery.Checker, chunk []byte, layout message.Layout) error {
	entries, err := delivery.DecodeManifest(chunk, layout)
	if err != nil {
		return err
	}
	checker.Lock()
	defer checker.Unlock()
	return checker.Expect(entries)
}

// watch returns why the reading has to end. Time in which this agent did not run does not count.
func (a *auditor) watch(ctx context.Context, audit Audit) error {
	var waited, idle time.Duration
	for ; idle < audit.Timeout; waited, idle = waited+auditPoll, idle+auditPoll {
		if err := a.clock.Sleep(ctx, auditPoll); err != nil {
			return err
		}
		a.checker.Lock()
		moved, err := a.moved, a.checker.Err()
		a.moved = false
		a.checker.Unlock()
		switch {
		case err != nil:
			return err
		case waited >= audit.Longest:
			return driver.Timeout("the reading was still going on after " + audit.Longest.Round(time.Second).String())
		case moved:
			idle = 0
		}
	}
	return driver.Timeout("nothing came for " + audit.Timeout.String())
}

func (a *auditor) Read(batch []driver.Delivery) {
	receipt := delivery.Receipt{At: a.clock.Now()}
	a.checker.Lock()
	defer a.checker.Unlock()
	a.moved = true
	var in arrival
	for i := range batch {
		switch a.verify(&batch[i], &in); {
		case in.foreign:
		case in.flaw != message.Sound:
			a.checker.Invalid(&in.header, in.flaw, receipt)
		default:
			a.checker.Deliver(&in.header, receipt)
		}
	}
}

func (a *auditor) Vanished(what string) {
	a.checker.Lock()
	defer a.checker.Unlock()
	a.moved, a.vanished[what] = a.moved || !a.vanished[what], true
}

func (a *auditor) Note(text string) {
	a.checker.Lock()
	defer a.checker.Unlock()
	if len(a.notes) < listedFindings && !slices.Contains(a.notes, text) {
		a.notes = append(a.notes, text)
	}
}

// findings takes a message for gone only if the reading got to the end without it.
func (a *auditor) findings(unfinished error, times map[uint32][]Mark) (result.Audit, error) {
	a.checker.Lock()
	defer a.checker.Unlock()
	final, err := a.checker.Final()
	found := result.Audit{Read: final.Received, Damaged: final.Invalid}
	found.Examples = slices.DeleteFunc(final.Examples, func(e result.Example) bool { return e.Kind != result.KindInvalid })
	for what := range a.vanished {
		found.Vanished = append(found.Vanished, what)
	}
	slices.Sort(found.Vanished)
	if more := len(found.Vanished) - listedFindings; more > 0 {
		found.Vanished, found.MoreVanished = found.Vanished[:listedFindings], more
	}
	switch {
	case final.Lost == 0:
	case unfinished != nil:
		found.Unread, found.Reason, found.Limited = final.Lost, unfinished.Error(), errors.As(unfinished, new(driver.LimitError))
	default:
		found.Lost, found.LostRanges, found.MoreLostRanges, found.Notes = final.Lost, final.LostRanges, final.MoreLostRanges, a.notes
		found.LostPeriods = lostPeriods(a.checker, times)
	}
	return found, cmp.Or(err, a.checker.Err())
}
