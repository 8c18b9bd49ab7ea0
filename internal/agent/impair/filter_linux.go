package impair

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// socketBuffer has room for the answers to a large set of rules, or for a burst of queued packets.
	socketBuffer = 32 << 20
	// setChunk keeps a set's elements within one netlink attribute.
	setChunk = 1000
)

// program is all that the filter has to do.
type program struct {
	rules    []Rule
	silenced []Connection
	mtu      uint32
	// steer sends a peer's packets to the shaper: those that leave if atSender, else those that arrive.
	steer    map[string][]expr.Any
	atSender bool
}

// way is the chains of one direction. Pings have their own, with the same rules and no counters.
type way struct{ traffic, pings *nftables.Chain }

// filter is the helper's nftables table.
type filter struct {
	conn     *nftables.Conn
	table    *nftables.Table
	in, out  way
	pingPort uint16
	peers    map[string]Endpoint
	counters map[string]counter // by name
}

// counter is one of the Counts of a rule.
type counter struct {
	rule int
	of   tally
}

type tally int

const (
	matched tally = iota
	delayed
	dropped
	merged
)

func newFilter(pingPort uint16, peers map[string]Endpoint) (*filter, error) {
	conn, err := nftables.New(nftables.WithSockOptions(func(c *netlink.Conn) error {
		return errors.Join(c.SetReadBuffer(socketBuffer), c.SetWriteBuffer(socketBuffer))
	}))
	if err != nil {
		return nil, err
	}
	f := &filter{conn: conn, pingPort: pingPort, peers: peers, counters: map[string]counter{}}
	f.table = conn.AddTable(&nftables.Table{Name: "perfrun", Family: nftables.TableFamilyINet})
	chains := func(name string, hook *nftables.ChainHook) way {
		return way{
			traffic: conn.AddChain(&nftables.Chain{Table: f.table, Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: nftables.ChainPriorityFilter}),
			pings:   conn.AddChain(&nftables.Chain{Table: f.table, Name: name + "-pings"}),
		}
	}
	f.in, f.out = chains("in", nftables.ChainHookInput), chains("out", nftables.ChainHookOutput)
	if err := conn.Flush(); err != nil {
		return nil, err
	}
	if err := errors.Join(f.try(chance(0.5), f.count(counter{rule: -1})), f.try(isSYN(), refuse())); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// try reports whether the kernel knows some expressions. No packet meets them, as long as no program is loaded or it isolates.
func (f *filter) try(parts ...[]expr.Any) error {
	f.add(f.in.pings, parts...)
	if err := f.conn.Flush(); err != nil {
		return err
	}
	f.conn.FlushChain(f.in.pings)
	return f.conn.Flush()
}

func (f *filter) add(chain *nftables.Chain, parts ...[]expr.Any) {
	f.conn.AddRule(&nftables.Rule{Table: f.table, Chain: chain, Exprs: slices.Concat(parts...)})
}

// empty leaves the chains themselves, since the kernel drops what is queued when a hook goes.
func (f *filter) empty() {
	for _, chain := range []*nftables.Chain{f.in.traffic, f.in.pings, f.out.traffic, f.out.pings} {
		f.conn.FlushChain(chain)
	}
}

func (f *filter) commit() error {
	if err := f.conn.Flush(); err != nil {
		return fmt.Errorf("loading nftables rules: %w", err)
	}
	return nil
}

func (f *filter) isolate() error {
	f.empty()
	f.add(f.in.traffic, notLoopback(expr.MetaKeyIIFTYPE), drop())
	f.add(f.out.traffic, notLoopback(expr.MetaKeyOIFTYPE), drop())
	return f.commit()
}

// load replaces the rules in one transaction, so each packet meets either the old or the new ones.
func (f *filter) load(p program) error {
	f.empty()
	f.add(f.in.traffic, udpPort(destinationPort, f.pingPort), goTo(f.in.pings))
	f.add(f.out.traffic, udpPort(sourcePort, f.pingPort), goTo(f.out.pings))
	if err := f.silence(p.silenced); err != nil {
		return err
	}
	for _, r := range p.rules {
		for _, from := range f.match(r.From, false) {
			f.add(f.in.traffic, from, f.count(counter{r.ID, matched}))
		}
	}
	f.addDrops(p)
	f.addSteering(p)
	return f.commit()
}

// addDrops puts partitions first, so that a rule's loss is of the packets that would have arrived.
func (f *filter) addDrops(p program) {
	each := func(r Rule, when, then []expr.Any) {
		for _, from := range f.match(r.From, false) {
			f.add(f.in.traffic, from, when, f.count(counter{r.ID, dropped}), then)
			f.add(f.in.pings, from, when, then)
		}
	}
	for _, r := range p.rules {
		if r.Partition {
			each(r, nil, drop())
		}
	}
	for _, r := range p.rules {
		if r.Refuse {
			each(r, isSYN(), refuse())
		}
		if r.Loss > 0 {
			for _, from := range f.match(r.From, false) {
				f.add(f.in.traffic, from, longerThan(p.mtu), f.count(counter{r.ID, merged}))
			}
			each(r, chance(r.Loss), drop())
		}
	}
}

func (f *filter) addSteering(p program) {
	chains := f.in
	if p.atSender {
		chains = f.out
	}
	for _, r := range p.rules {
		for _, peer := range f.match(r.shaped(p.atSender), p.atSender) {
			f.add(chains.traffic, peer, f.count(counter{r.ID, delayed}))
		}
	}
	for name, steer := range p.steer {
		for _, peer := range f.match([]string{name}, p.atSender) {
			f.add(chains.traffic, peer, steer)
			f.add(chains.pings, peer, steer)
		}
	}
}

// silence drops the resets with which the kernel would tell a peer that a connection is gone.
func (f *filter) silence(connections []Connection) error {
	ports := map[netip.Addr]map[[4]byte]bool{}
	for _, c := range connections {
		if ports[c.Remote.Addr()] == nil {
			ports[c.Remote.Addr()] = map[[4]byte]bool{}
		}
		ports[c.Remote.Addr()][[4]byte(slices.Concat(bigEndian16(c.Local.Port()), bigEndian16(c.Remote.Port())))] = true
	}
	for address, pairs := range ports {
		for chunk := range slices.Chunk(slices.Collect(maps.Keys(pairs)), setChunk) {
			var elements []nftables.SetElement
			for _, pair := range chunk {
				elements = append(elements, nftables.SetElement{Key: pair[:]})
			}
			set := &nftables.Set{Table: f.table, Anonymous: true, Constant: true, KeyType: nftables.TypeInteger}
			if err := f.conn.AddSet(set, elements); err != nil {
				return err
			}
			f.add(f.out.traffic, hasAddress(address, true), isRST(), portsIn(set), drop())
		}
	}
	return nil
}

// match gives one test for each address of the peers, as a packet's destination or its source.
func (f *filter) match(peers []string, destination bool) (tests [][]expr.Any) {
	for _, peer := range peers {
		for _, address := range f.peers[peer].Addresses {
			tests = append(tests, hasAddress(address, destination))
		}
	}
	return tests
}

// count uses a named counter, which outlasts the rules that refer to it.
func (f *filter) count(c counter) []expr.Any {
	name := fmt.Sprintf("count.%d.%d", c.rule, c.of)
	if _, made := f.counters[name]; !made {
		f.counters[name] = c
		f.conn.AddObj(&nftables.CounterObj{Table: f.table, Name: name})
	}
	return []expr.Any{&expr.Objref{Type: unix.NFT_OBJECT_COUNTER, Name: name}}
}

func (f *filter) counts() (map[int]Counts, error) {
	objects, err := f.conn.GetObjects(f.table)
	if err != nil {
		return nil, fmt.Errorf("reading nftables counters: %w", err)
	}
	all := map[int]Counts{}
	for _, object := range objects {
		read, ok := object.(*nftables.CounterObj)
		if !ok || f.counters[read.Name].rule < 0 {
			continue
		}
		c := f.counters[read.Name]
		counts := all[c.rule]
		*[...]*int64{matched: &counts.Matched, delayed: &counts.Delayed, dropped: &counts.Dropped, merged: &counts.Merged}[c.of] = int64(read.Packets)
		all[c.rule] = counts
	}
	return all, nil
}

func (f *filter) close() error {
	f.conn.DelTable(f.table)
	return f.commit()
}
