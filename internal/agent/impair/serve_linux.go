package impair

import (
	"context"
	"errors"
	"io"

	"github.com/perfrun/perfrun/internal/agent/wire"
)

// Serve answers the launcher until its stream closes, and then lifts every rule.
// It changes the network namespace that it runs in.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	pings, err := newPinger()
	if err != nil {
		return err
	}
	h := &helper{pings: pings, totals: map[int]Counts{}, silenced: map[int][]Connection{}, lanes: map[string]*lane{}}
	server := wire.Server{}
	Describe.Handle(server, func(context.Context, None) (Endpoint, error) {
		_, addresses, err := findDevice()
		return Endpoint{Addresses: addresses, PingPort: pings.port()}, err
	})
	Open.Handle(server, func(_ context.Context, setup Setup) (Mechanism, error) { return h.open(setup) })
	Ping.Handle(server, pings.ping)
	Set.Handle(server, opened(h, h.set))
	Isolate.Handle(server, opened(h, h.isolate))
	Abort.Handle(server, opened(h, h.abort))
	Reveal.Handle(server, opened(h, h.reveal))
	Count.Handle(server, opened(h, h.count))
	return errors.Join(server.Serve(ctx, in, out), h.close())
}

// opened makes the calls of an open helper take turns.
func opened[Request, Answer any](h *helper, do func(Request) (Answer, error)) func(context.Context, Request) (Answer, error) {
	return func(_ context.Context, request Request) (none Answer, err error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.filter == nil {
			return none, errors.New("the network helper is not open")
		}
		if h.failure != nil {
			return none, h.failure
		}
		return do(request)
	}
}
