package recording

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A CallSite is the code for which an allocator took chunks, or whose release gave them back.
// Both methods are empty for events without a stack.
type CallSite struct {
	Event     string `json:"event"` // AllocateChunk or FreeChunk
	Allocator string `json:"allocator"`
	Method    string `json:"method"`           // the innermost outside the allocator and its buffers
	Caller    string `json:"caller,omitempty"` // if Method is Netty's, the innermost that is not
	Flow
}

// Name is the site in a few words.
func (s CallSite) Name() string {
	if s.Caller != "" {
		return classAndMethod(s.Method) + " from " + classAndMethod(s.Caller)
	}
	return cmp.Or(classAndMethod(s.Method), "no stack recorded")
}

func classAndMethod(method string) string {
	class := method[:max(0, strings.LastIndexByte(method, '.'))]
	return method[strings.LastIndexByte(class, '.')+1:]
}

var (
	jdkMethod = regexp.MustCompile(`^(java|javax|jdk|sun)\.`)
	// Netty may be shaded, with a prefix before its packages.
	nettyMethod = regexp.MustCompile(`(^|\.)io\.netty\.`)
	// allocatorMethod also fits what wraps an allocator or passes a release on, such as BookKeeper's ByteBufAllocatorImpl.
	allocatorMethod = regexp.MustCompile(`(^|\.)io\.netty\.(buffer\.|util\.(internal\.|Recycler|(Abstract)?ReferenceCount))|(Buf|Buffer|Byte)Allocator[^.]*\.[^.]*$`)
)

// callSite takes a stack's methods, the innermost first. A stack that never leaves the allocator, such as a finalizer's, goes by its outermost.
func callSite(methods []string) (method, caller string) {
	methods = slices.DeleteFunc(methods, jdkMethod.MatchString)
	if len(methods) == 0 {
		return "", ""
	}
	site := slices.IndexFunc(methods, func(m string) bool { return !allocatorMethod.MatchString(m) })
	if site < 0 {
		return methods[len(methods)-1], ""
	}
	if own := slices.IndexFunc(methods[site:], func(m string) bool { return !nettyMethod.MatchString(m) }); own > 0 {
		caller = methods[site+own]
	}
	return methods[site], caller
}

// endInCallSites adds a frame such as "a.B.read [chunk]" to each stack, so that whatever ranks by self cost
// ranks by call site, and not by the allocator's method that tells of the chunk.
func endInCallSites(p *profile.Profile) {
	sites := map[string]*profile.Location{}
	for _, sample := range p.Sample {
		var methods []string
		for _, location := range sample.Location {
			if name := location.Line[0].Function.Name; !strings.HasPrefix(name, "[") { // a thread
				methods = append(methods, name)
			}
		}
		if site, _ := callSite(methods); site != "" {
			if sites[site] == nil {
				sites[site] = addLocation(p, frame{name: site + " [chunk]"})
			}
			sample.Location = slices.Insert(sample.Location, 0, sites[site])
		}
	}
}

// stackKey has the pool keys of a chunk event.
type stackKey struct{ allocator, stack int64 }

type siteKey struct {
	kind                      nettyKind
	allocator, method, caller string
}

func (t *nettyTotals) mergeSites(s *nettyScan, r *nettyReader) {
	if len(r.stacks) == 0 {
		return
	}
	table := newStackTable()
	names := resolver{table: table, chunk: s.chunk}
	for key, a := range r.stacks {
		var methods []string
		if stack, ok := names.stack(r.typ.Field("stackTrace"), uint64(key.stack)); ok {
			for _, id := range table.appendFrames(nil, int64(stack)) {
				methods = append(methods, table.frames[id].name)
			}
		}
		method, caller := callSite(methods)
		entry(t.sites, siteKey{r.kind, t.allocator(s, r, key.allocator), method, caller}).add(*a)
	}
}

// callSites lists allocations and then frees, each with the most bytes first.
func (t *nettyTotals) callSites(n *Netty) []CallSite {
	sites := []CallSite{}
	for _, key := range slices.SortedFunc(maps.Keys(t.sites), func(a, b siteKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(t.sites[b].value, t.sites[a].value),
			cmp.Compare(a.method, b.method), cmp.Compare(a.caller, b.caller), cmp.Compare(a.allocator, b.allocator))
	}) {
		sites = append(sites, CallSite{nettyEvents[key.kind].name, key.allocator, key.method, key.caller, n.flow(*t.sites[key])})
	}
	return sites
}
