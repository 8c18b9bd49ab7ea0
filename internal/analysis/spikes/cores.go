package spikes

import (
	"fmt"
	"regexp"
	"sort"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// The kernel's names for the threads of a JVM's compilers and collectors.
var (
	compiler  = regexp.MustCompile(`^(C[12] Compiler|JVMCI)`)
	collector = regexp.MustCompile(`^(GC Thread|G1 |[ZX](Worker|Driver|Director)|Shenandoah|ParGC)`)
)

// usage is what the kernel counted for one replica while the slowest message was on its way.
type usage struct {
	*replica
	cpu, throttled time.Duration
	byPool         map[string]measure.PoolTick
}

// usageIn takes a time in the queue as falling in the span as far as it can: the kernel counts it when it ends, at some time in a tick.
func (r *replica) usageIn(s span) usage {
	u := usage{replica: r, byPool: map[string]measure.PoolTick{}}
	for _, tick := range r.Ticks[sort.Search(len(r.Ticks), func(i int) bool { return r.Ticks[i].To > s.from }):] {
		if tick.From >= s.to {
			break
		}
		inside := func(d time.Duration) time.Duration {
			return min(d, span{tick.From - int64(d), tick.To}.within(s).length())
		}
		share := float64(span{tick.From, tick.To}.within(s).length()) / float64(tick.To-tick.From)
		u.cpu += time.Duration(share * float64(tick.CPU))
		u.throttled += inside(tick.Throttled)
		for _, pool := range tick.Pools {
			sum := u.byPool[pool.Name]
			u.byPool[pool.Name] = measure.PoolTick{CPU: sum.CPU + time.Duration(share*float64(pool.CPU)), Queued: sum.Queued + inside(pool.Queued)}
		}
	}
	return u
}

// highest gives the pool on the path for which a time is highest.
func (u usage) highest(of func(name string, pool measure.PoolTick) time.Duration) (name string, highest time.Duration) {
	for _, pool := range u.Pools {
		if d := of(pool.Name, u.byPool[pool.Name]); u.onPath[pool.Name] && d > highest {
			name, highest = pool.Name, d
		}
	}
	return name, highest
}

// total adds a time up over the pools on the path.
func (u usage) total(of func(name string, pool measure.PoolTick) time.Duration) (total time.Duration) {
	for name, pool := range u.byPool {
		if u.onPath[name] {
			total += of(name, pool)
		}
	}
	return total
}

func (r *replica) busiest(s spike) (pool string, cpu time.Duration) {
	return r.usageIn(s.slowest).highest(func(_ string, pool measure.PoolTick) time.Duration { return pool.CPU })
}

// shortages gives an account for each replica that its CPU limit held back, and one for all waiting for a core.
func (s *suspects) shortages(spike spike) (accounts []account) {
	length := spike.slowest.length()
	var all []usage
	var cores account
	var sum time.Duration
	for _, r := range s.replicas {
		u := r.usageIn(spike.slowest)
		all = append(all, u)
		unusual := func(name string, pool measure.PoolTick) time.Duration {
			return max(min(pool.Queued, length)-time.Duration(r.usuallyQueued[name]*float64(length)), 0)
		}
		pool, queued := u.highest(unusual)
		// The kernel sums throttled time over the cores. No thread was held back for longer than it was ready to run.
		_, ready := u.highest(func(_ string, pool measure.PoolTick) time.Duration { return pool.Queued })
		if throttled := min(u.throttled, ready, length); throttled > queued/2 && r.carries() {
			a := account{cause: result.CauseThrottling, replica: r, explains: throttled}
			a.evidence = fmt.Sprintf("for %s, %s had used up its CPU limit of %v", format(throttled), r.Name, r.Resources.CPUs)
			accounts = append(accounts, a.byRuntime([]usage{u}, 0))
		} else if sum += u.total(unusual); queued > cores.explains {
			cores = account{cause: result.CauseCPU, replica: r, explains: queued, evidence: fmt.Sprintf("for %s, %q in %s waited for a core", format(queued), pool, r.Name)}
		}
	}
	if cores.replica == nil {
		return accounts
	}
	// A message waits in one pool after another, but the pools also wait at the same time.
	if others := (sum - cores.explains) / 2; others > cores.explains/10 {
		cores.explains = min(cores.explains+others, length)
		cores.evidence += ", and with others on the path about " + format(cores.explains)
	}
	return append(accounts, cores.byRuntime(all, length/2))
}

// byRuntime passes a shortage on to a JVM's compiler or collector, if that took at least least, and half of what the rivals took.
// Half as much is worth a word.
func (a account) byRuntime(rivals []usage, least time.Duration) account {
	var total, most time.Duration
	var busiest account
	for _, u := range rivals {
		total += u.cpu
	}
	for _, u := range rivals {
		for _, runtime := range []struct {
			cause   result.Cause
			name    string
			threads *regexp.Regexp
		}{{result.CauseJIT, "JIT compiler", compiler}, {result.CauseGC, "garbage collector", collector}} {
			var cpu time.Duration
			for name, pool := range u.byPool {
				if runtime.threads.MatchString(name) {
					cpu += pool.CPU
				}
			}
			if cpu > most {
				most, busiest = cpu, account{cause: runtime.cause, replica: u.replica, evidence: fmt.Sprintf(", while the %s of %s took %s of CPU time", runtime.name, u.Name, format(cpu))}
			}
		}
	}
	if needed := max(least, total/2); most > needed {
		a.cause, a.replica, a.evidence = busiest.cause, busiest.replica, a.evidence+busiest.evidence
	} else if most > needed/2 {
		a.evidence += busiest.evidence
	}
	return a
}
