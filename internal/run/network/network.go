// Package network carries a run's faults on links out, through a helper at each end, and records what they did.
package network

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/agent/wire"
	"github.com/perfrun/perfrun/internal/engine"
)

// callTimeout bounds one call to a helper.
const callTimeout = time.Minute

// Rule is a fault on the links from some replicas to others.
type Rule struct {
	Fault          int
	Action, Target string
	Throughout     bool
	From, To       []string
	BothWays       bool
	impair.Effect
	// Reset and HalfOpen end the connections. Those left half open are forgotten by From, and
	// To is never told unless the rule Lasts, and so has an end.
	Reset, HalfOpen, Lasts bool
}

// link is the way from one replica to another.
type link struct{ from, to string }

func (r Rule) links() (links []link) {
	seen := map[link]bool{}
	add := func(l link) {
		if l.from != l.to && !seen[l] {
			seen[l], links = true, append(links, l)
		}
	}
	for _, from := range r.From {
		for _, to := range r.To {
			if add(link{from, to}); r.BothWays {
				add(link{to, from})
			}
		}
	}
	return links
}

// at is the rule as one replica's helper sees it.
func (r Rule) at(replica string) impair.Rule {
	local := impair.Rule{ID: r.Fault, Effect: r.Effect}
	peers := func(from, to []string) (found []string) {
		if slices.Contains(from, replica) {
			found = slices.Clone(to)
		}
		if r.BothWays && slices.Contains(to, replica) {
			found = append(found, from...)
		}
		slices.Sort(found)
		return slices.DeleteFunc(slices.Compact(found), func(peer string) bool { return peer == replica })
	}
	local.To, local.From = peers(r.From, r.To), peers(r.To, r.From)
	return local
}

func (r Rule) ends() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.From, r.To))))
}

func (r Rule) actsOnPackets() bool { return r.Effect != impair.Effect{} }

// Config is what a run needs of its network.
type Config struct {
	// Helpers runs a command beside each replica that a rule names, or that only its helper can disconnect.
	Helpers   map[string]engine.NetworkHolder
	AgentPath string
	// Rules are all that may come, each with every replica that it may hit.
	Rules []Rule
	// OnFailure is called when a helper ends by itself.
	OnFailure func(error)
	// Mechanism and Limit are those of impair.Setup, and zero except in tests.
	Mechanism impair.Mechanism
	Limit     int
}

// Control is the network of one run. Its methods are safe for concurrent use.
type Control struct {
	helpers   map[string]*helper
	mechanism impair.Mechanism
	life      context.Context
	end       context.CancelFunc

	changing sync.Mutex // held while the helpers are told of a change
	inForce  map[int]*turn
	records  map[int]*record
}

// turn is a rule while it holds.
type turn struct {
	Rule
	stopPings func()
}

// Start starts the helpers, and imposes the rules that hold throughout. Close must follow, even after an error.
func Start(ctx context.Context, config Config) (*Control, error) {
	c := &Control{helpers: map[string]*helper{}, inForce: map[int]*turn{}, records: map[int]*record{}}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	for name, holder := range config.Helpers {
		c.helpers[name] = startHelper(c.life, name, holder, config)
	}
	if err := c.open(ctx, config); err != nil {
		return c, err
	}
	unimpaired := map[link]*float64{}
	for _, r := range config.Rules {
		first := r.links()[0]
		if _, known := unimpaired[first]; !known {
			unimpaired[first] = c.baseline(ctx, first)
		}
		c.records[r.Fault] = &record{rule: r, before: unimpaired[first]}
	}
	for _, r := range config.Rules {
		if r.Throughout {
			if _, err := c.Impose(ctx, r); err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

func (c *Control) open(ctx context.Context, config Config) error {
	names := slices.Sorted(maps.Keys(c.helpers))
	endpoints, err := callEach(ctx, c, names, impair.Describe, func(string) impair.None { return impair.None{} })
	if err != nil {
		return err
	}
	c.mechanism = config.Mechanism
	// One at a time, since the first that shapes chooses the mechanism for all.
	for _, name := range names {
		setup := impair.Setup{Peers: endpoints, Mechanism: c.mechanism, Limit: config.Limit}
		for _, r := range config.Rules {
			if slices.Contains(r.ends(), name) {
				setup.Shapes, setup.Aborts = setup.Shapes || r.Shape != impair.Shape{}, setup.Aborts || r.Reset || r.HalfOpen
			}
		}
		if c.mechanism, err = call(ctx, c.helpers[name], impair.Open, setup); err != nil {
			return fmt.Errorf("%w; use a host whose kernel has that, or remove the fault", err)
		}
	}
	return nil
}

// Impose puts one turn of a rule in force, and counts the connections that it ended.
func (c *Control) Impose(ctx context.Context, r Rule) (connections int, err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	t, record := &turn{Rule: r, stopPings: func() {}}, c.records[r.Fault]
	c.inForce[r.Fault] = t
	if err = c.set(ctx, r); err == nil {
		connections, err = c.abort(ctx, r)
	}
	if err != nil {
		delete(c.inForce, r.Fault)
		return 0, errors.Join(err, c.set(ctx, r))
	}
	record.turns++
	record.connections += int64(connections)
	if r.actsOnPackets() && !r.Refuse {
		t.stopPings = c.keepPinging(r.links(), &record.pings)
	}
	return connections, nil
}

// Lift ends a fault's turn.
func (c *Control) Lift(ctx context.Context, fault int) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	t := c.inForce[fault]
	if t == nil {
		return nil
	}
	delete(c.inForce, fault)
	t.stopPings()
	if t.HalfOpen && t.Lasts {
		_, err := callEach(ctx, c, t.From, impair.Reveal, func(string) int { return fault })
		return err
	}
	return c.set(ctx, t.Rule)
}

// set tells the ends of a rule that has come or gone all that now holds for them.
func (c *Control) set(ctx context.Context, changed Rule) error {
	if !changed.actsOnPackets() {
		return nil
	}
	_, err := callEach(ctx, c, changed.ends(), impair.Set, func(replica string) (rules []impair.Rule) {
		for _, fault := range slices.Sorted(maps.Keys(c.inForce)) {
			if r := c.inForce[fault].at(replica); c.inForce[fault].actsOnPackets() && len(r.From)+len(r.To) > 0 {
				rules = append(rules, r)
			}
		}
		return rules
	})
	return err
}

// abort counts a connection once, although both its ends may have ended it.
func (c *Control) abort(ctx context.Context, r Rule) (int, error) {
	if !r.Reset && !r.HalfOpen {
		return 0, nil
	}
	r.BothWays = r.BothWays && r.Reset
	ended, err := callEach(ctx, c, r.ends(), impair.Abort, func(replica string) impair.Abortion {
		return impair.Abortion{Rule: r.Fault, Peers: r.at(replica).To, Silent: r.HalfOpen}
	})
	distinct := map[impair.Connection]bool{}
	for _, connections := range ended {
		for _, each := range connections {
			if !distinct[impair.Connection{Local: each.Remote, Remote: each.Local}] {
				distinct[each] = true
			}
		}
	}
	return len(distinct), err
}

// Has reports whether a replica has a helper. A nil Control has none.
func (c *Control) Has(replica string) bool { return c != nil && c.helpers[replica] != nil }

// Isolate drops all packets of a replica that has a helper, or ends that.
func (c *Control) Isolate(ctx context.Context, replica string, on bool) error {
	_, err := call(ctx, c.helpers[replica], impair.Isolate, on)
	return err
}

// callEach calls the helpers of some replicas at once.
func callEach[Request, Answer any](ctx context.Context, c *Control, replicas []string, method wire.Method[Request, Answer], request func(string) Request) (map[string]Answer, error) {
	answers, errs := make([]Answer, len(replicas)), make([]error, len(replicas))
	var all sync.WaitGroup
	for i, name := range replicas {
		all.Go(func() { answers[i], errs[i] = call(ctx, c.helpers[name], method, request(name)) })
	}
	all.Wait()
	byName := map[string]Answer{}
	for i, name := range replicas {
		if errs[i] != nil {
			return nil, errs[i]
		}
		byName[name] = answers[i]
	}
	return byName, nil
}
