package memory

import (
	"context"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result/ledger"
	"github.com/perfrun/perfrun/jfr"
)

const maxThreads = 6

// pool is one allocator's chunks of one kind of memory.
type pool struct{ whole, allocator string }

func (p pool) part() string { return "Netty chunks/" + p.allocator }

// chunks works out, from a JVM's allocator events, each pool's size at the instants of its readings.
type chunks struct {
	times   []time.Time
	changes map[pool][]int64 // since the reading before
	threads map[string][]string
}

func newChunks(times []time.Time, threads map[string][]string) *chunks {
	return &chunks{times: times, changes: map[pool][]int64{}, threads: threads}
}

var threadNumber = regexp.MustCompile(`\d+`)

// add counts a chunk once, in its pool, whichever threads go on to use or free it.
func (c *chunks) add(at time.Time, p pool, thread string, bytes int64) {
	next := sort.Search(len(c.times), func(i int) bool { return !c.times[i].Before(at) })
	if next == 0 || next == len(c.times) {
		return // of another JVM, or after the last reading
	}
	if c.changes[p] == nil {
		c.changes[p] = make([]int64, len(c.times))
	}
	c.changes[p][next] += bytes
	account, name := path.Join(ledger.Anonymous, p.whole, p.part()), threadNumber.ReplaceAllString(thread, "*")
	if known := c.threads[account]; bytes > 0 && name != "" && len(known) < maxThreads && !slices.Contains(known, name) {
		c.threads[account] = slices.Sorted(slices.Values(append(known, name)))
	}
}

func (c *chunks) read(ctx context.Context, recording string) error {
	var types []string
	for _, name := range []string{"AllocateChunk", "FreeChunk"} {
		types = append(types, "io.netty."+name, "io.netty."+name+"Event", name+"Event")
	}
	_, err := jfr.Read(ctx, recording, func(e jfr.Event) error {
		class := e.Field("allocatorType").Field("name").Text()
		p, bytes := pool{jvmObjects, class[strings.LastIndexAny(class, "./")+1:]}, e.Field("capacity").Int()
		if e.Field("direct").Bool() {
			p.whole = direct
		}
		if strings.Contains(e.Type(), "Free") {
			bytes = -bytes
		}
		c.add(e.Start(), p, e.Field("eventThread").Field("javaName").Text(), bytes)
		return nil
	}, types...)
	return err
}

// subdivide puts the pools into the accounts of reading i. Call it for each reading in turn.
func (c *chunks) subdivide(i int, a accounts) {
	for p, changes := range c.changes {
		if i > 0 && i < len(changes) {
			changes[i] += changes[i-1]
			a.subdivide(p.whole, p.part(), max(changes[i], 0))
		}
	}
}
