package impair

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/google/nftables/expr"
)

const (
	defaultLimit = 100_000
	// drainPoll is how often a lane without a rule is asked whether it is empty.
	drainPoll = 10 * time.Millisecond
)

// shaper holds packets back, in one numbered lane for each peer.
type shaper interface {
	// atSender is whether it takes packets as they leave, and not as they arrive.
	atSender() bool
	shape(lane uint16, shape Shape) error
	// steer ends an nftables rule by sending the packet into a lane.
	steer(lane uint16) []expr.Any
	// take gives a lane's counts since the last call, and the packets that it holds.
	take(lane uint16) (counts Counts, held int, err error)
	close() error
}

// lane is the shaper's line for one peer.
type lane struct {
	number uint16
	// rules shape it, or were the last to.
	rules []int
	// steered lasts beyond its rules while it holds packets, which later ones must not overtake.
	steered, draining bool
}

// helper is the state of one network namespace.
type helper struct {
	pings *pinger

	mu      sync.Mutex
	setup   Setup
	filter  *filter
	device  *device
	shaper  shaper // nil if nothing is shaped, and while isolated
	lanes   map[string]*lane
	drainer *time.Timer
	failure error // of the drainer, for the next call

	rules    []Rule
	isolated bool
	silenced map[int][]Connection
	totals   map[int]Counts // what the shaper has counted
}

func (h *helper) open(setup Setup) (Mechanism, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.setup, h.setup.Limit = setup, cmp.Or(setup.Limit, defaultLimit)
	h.pings.know(setup.Peers)
	var err error
	if h.filter, err = newFilter(h.pings.port(), setup.Peers); err != nil {
		return "", fmt.Errorf("cannot filter packets, which takes NET_ADMIN and a kernel with nf_tables: %w", err)
	}
	if setup.Aborts {
		if err := tryAbort(); err != nil {
			return "", fmt.Errorf("cannot end connections, which takes a kernel with CONFIG_INET_DIAG_DESTROY: %w", err)
		}
	}
	err = h.attach()
	return h.setup.Mechanism, err
}

// attach finds the interface, and gives it a shaper.
func (h *helper) attach() (err error) {
	if h.device, _, err = findDevice(); err != nil || !h.setup.Shapes {
		return err
	}
	var lacks []error
	for _, each := range []struct {
		name  Mechanism
		needs string
		open  func() (shaper, error)
	}{
		{Netem, "the kernel modules sch_htb and sch_netem", func() (shaper, error) { return newNetem(h.device, h.setup.Limit) }},
		{Queue, "the kernel module nfnetlink_queue, with nft_queue or xt_NFQUEUE", func() (shaper, error) { return newQueue(h.filter, h.setup.Limit) }},
	} {
		if cmp.Or(h.setup.Mechanism, each.name) != each.name {
			continue
		}
		opened, err := each.open()
		if err == nil {
			h.shaper, h.setup.Mechanism = opened, each.name
			return nil
		}
		lacks = append(lacks, fmt.Errorf("%s needs %s (%w)", each.name, each.needs, err))
	}
	return fmt.Errorf("cannot delay packets: %w", errors.Join(lacks...))
}

func (h *helper) set(rules []Rule) (None, error) {
	err := h.takeCounts()
	h.rules = rules
	return None{}, cmp.Or(err, h.apply())
}

// apply brings the kernel into line with the rules.
func (h *helper) apply() error {
	if h.isolated {
		return h.filter.isolate()
	}
	// A segment that the kernel leaves for the network card to split would be lost, or sent, all at once.
	split := slices.ContainsFunc(h.rules, func(r Rule) bool { return len(r.To) > 0 && (r.Loss > 0 || r.BitsPerSecond > 0) })
	if err := h.device.splitSegments(split); err != nil {
		return err
	}
	program := program{rules: h.rules, silenced: slices.Concat(slices.Collect(maps.Values(h.silenced))...), mtu: h.device.mtu()}
	if h.shaper != nil {
		if err := h.shapeLanes(); err != nil {
			return err
		}
		program.atSender, program.steer = h.shaper.atSender(), map[string][]expr.Any{}
		for peer, l := range h.lanes {
			if l.steered {
				program.steer[peer] = h.shaper.steer(l.number)
			}
		}
	}
	return h.filter.load(program)
}

func (h *helper) shapeLanes() error {
	shapes, rules := map[string]Shape{}, map[string][]int{}
	for _, r := range h.rules {
		for _, peer := range r.shaped(h.shaper.atSender()) {
			shapes[peer], rules[peer] = shapes[peer].then(r.Shape), append(rules[peer], r.ID)
			if h.lanes[peer] == nil {
				h.lanes[peer] = &lane{number: uint16(len(h.lanes) + 1)}
			}
		}
	}
	for peer, l := range h.lanes {
		if l.draining = l.steered && rules[peer] == nil; l.draining {
			h.drainSoon()
		} else if rules[peer] != nil {
			l.rules, l.steered = rules[peer], true
		}
		if err := h.shaper.shape(l.number, shapes[peer]); err != nil {
			return fmt.Errorf("shaping the link with %s: %w", peer, err)
		}
	}
	return nil
}

// shaped names the peers whose packets a rule has this helper's shaper hold.
func (r Rule) shaped(atSender bool) []string {
	switch {
	case r.Shape == Shape{}:
		return nil
	case atSender:
		return r.To
	}
	return r.From
}

func (h *helper) drainSoon() {
	if h.drainer != nil {
		return
	}
	h.drainer = time.AfterFunc(drainPoll, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.drainer = nil; h.filter != nil {
			h.failure = cmp.Or(h.failure, h.drain())
		}
	})
}

// drain takes the lanes that have emptied out of the packets' way.
func (h *helper) drain() error {
	emptied := false
	for _, l := range h.lanes {
		if !l.draining {
			continue
		}
		held, err := h.takeLane(l)
		if err != nil {
			return err
		}
		if held > 0 {
			h.drainSoon()
		} else {
			l.steered, l.draining, emptied = false, false, true
		}
	}
	if !emptied {
		return nil
	}
	return h.apply()
}

func (h *helper) takeLane(l *lane) (held int, err error) {
	counts, held, err := h.shaper.take(l.number)
	for _, id := range l.rules {
		counts := counts
		counts.Add(h.totals[id])
		h.totals[id] = counts
	}
	return held, err
}

func (h *helper) takeCounts() error {
	for _, l := range h.lanes {
		if _, err := h.takeLane(l); err != nil {
			return err
		}
	}
	return nil
}

func (h *helper) count(None) (map[int]Counts, error) {
	all, err := h.filter.counts()
	if err = cmp.Or(err, h.takeCounts()); err != nil {
		return nil, err
	}
	for id, counts := range h.totals {
		counts.Add(all[id])
		all[id] = counts
	}
	return all, nil
}

// isolate lets nothing pass until the interface, which may be a new one, is shaped again.
func (h *helper) isolate(on bool) (None, error) {
	if on == h.isolated {
		return None{}, nil
	}
	if on {
		h.isolated = true
		return None{}, cmp.Or(h.apply(), h.takeCounts(), h.detach())
	}
	if err := h.attach(); err != nil {
		return None{}, err
	}
	h.isolated = false
	return None{}, h.apply()
}

func (h *helper) detach() (err error) {
	if h.shaper != nil {
		err = h.shaper.close()
	}
	if h.device != nil {
		err = errors.Join(err, h.device.splitSegments(false))
	}
	h.shaper, h.device, h.lanes = nil, nil, map[string]*lane{}
	return err
}

func (h *helper) abort(a Abortion) ([]Connection, error) {
	var addresses []netip.Addr
	for _, peer := range a.Peers {
		addresses = append(addresses, h.setup.Peers[peer].Addresses...)
	}
	found, err := connectionsWith(addresses)
	if err == nil && a.Silent {
		h.silenced[a.Rule] = append(h.silenced[a.Rule], found...)
		err = h.apply()
	}
	if err != nil {
		return nil, err
	}
	return abortAll(found)
}

func (h *helper) reveal(rule int) (None, error) {
	delete(h.silenced, rule)
	return None{}, h.apply()
}

func (h *helper) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pings.close()
	if h.filter == nil {
		return nil
	}
	err := errors.Join(h.filter.close(), h.detach())
	h.filter = nil
	return err
}
