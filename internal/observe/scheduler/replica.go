package scheduler

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

const (
	// notable is the least time on a core or in the queue that puts a pool in a tick.
	notable = 2 * time.Millisecond
	// A thread that has not run for this long is asleep, and its state is not read.
	asleepAfter = time.Second
	// maxTicks is nearly three hours of a replica that is never calm. Beyond it the calmest half goes.
	maxTicks = 200_000
)

// replica is the account of one target.
type replica struct {
	name     string
	lister   engine.ProcessLister
	throttle engine.ThrottleMeter // may be nil

	threads   map[string]*thread // by folder
	pools     map[string]*pool
	sampled   int64 // when
	throttled time.Duration
	loaded    int // ticks under load in which it had threads, and was not frozen
	frozen    streak

	ticks []measure.Tick
	waits []measure.Wait
}

type pool struct {
	threads  map[*thread]bool
	total    counts
	active   int     // ticks
	resting  []int64 // wake-ups in each tick after the load
	thisTick counts  // the highest times of any thread, and the wake-ups of all
}

func newReplica(target *observe.Target, lister engine.ProcessLister) *replica {
	r := &replica{name: target.Name, lister: lister, threads: map[string]*thread{}, pools: map[string]*pool{}}
	r.throttle, _ = target.Instance.(engine.ThrottleMeter)
	return r
}

// scan opens up to room new threads, and says how many.
func (r *replica) scan(now int64, room int) (opened int) {
	if r.sampled == 0 {
		r.sampled = now
		r.newlyThrottled()
	}
	for _, pid := range r.lister.Processes() {
		tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
		entries, _ := os.ReadDir(tasks) // a process that has just ended has none
		for _, entry := range entries {
			if dir := tasks + entry.Name(); r.threads[dir] == nil && opened < room {
				if t, err := openThread(dir); err == nil {
					r.threads[dir], t.ran = t, now
					opened++
				}
			}
		}
	}
	return opened
}

func (r *replica) newlyThrottled() (grown time.Duration) {
	if r.throttle != nil {
		total := r.throttle.ThrottledTime()
		grown, r.throttled = max(total-r.throttled, 0), total
	}
	return grown
}

func (r *replica) poolOf(t *thread) *pool {
	name := result.PoolOf(t.name)
	if r.pools[name] == nil {
		r.pools[name] = &pool{threads: map[*thread]bool{}}
	}
	return r.pools[name]
}

func (r *replica) tick(now int64, interval time.Duration, resting bool) {
	tick := measure.Tick{From: r.sampled, To: now, Throttled: r.newlyThrottled()}
	r.sampled = now
	var awake []*thread
	for dir, t := range r.threads {
		grown, alive := t.advance()
		if !alive {
			r.endBlock(t, interval)
			t.close()
			delete(r.threads, dir)
			continue
		}
		ran := grown != counts{}
		if ran || t.state == uninterruptible || t.state == stopped {
			t.ran = now
		}
		if time.Duration(now-t.ran) < asleepAfter {
			t.readState()
			awake = append(awake, t)
		}
		if ran {
			tick.CPU += grown.cpu
			r.poolOf(t).add(t, grown, resting)
		}
	}
	r.noteBlocks(awake, now, interval)
	for name, p := range r.pools {
		if max(p.thisTick.cpu, p.thisTick.queued) >= notable {
			tick.Pools = append(tick.Pools, measure.PoolTick{Name: name, CPU: p.thisTick.cpu, Queued: p.thisTick.queued})
		}
		p.endTick(resting)
	}
	if !resting && len(r.threads) > 0 && r.frozen.last == 0 {
		r.loaded++
	}
	r.keep(tick)
}

func (p *pool) add(t *thread, grown counts, resting bool) {
	p.thisTick = counts{max(p.thisTick.cpu, grown.cpu), max(p.thisTick.queued, grown.queued), p.thisTick.wakeups + grown.wakeups}
	if !resting {
		p.threads[t] = true
		p.total = counts{p.total.cpu + grown.cpu, p.total.queued + grown.queued, p.total.wakeups + grown.wakeups}
	}
}

func (p *pool) endTick(resting bool) {
	if resting {
		p.resting = append(p.resting, p.thisTick.wakeups)
	} else if p.thisTick != (counts{}) {
		p.active++
	}
	p.thisTick = counts{}
}

func (r *replica) keep(tick measure.Tick) {
	if len(tick.Pools) == 0 && tick.Throttled == 0 {
		return
	}
	if r.ticks = append(r.ticks, tick); len(r.ticks) < maxTicks {
		return
	}
	slices.SortFunc(r.ticks, func(a, b measure.Tick) int { return cmp.Compare(heldBack(b), heldBack(a)) })
	r.ticks = r.ticks[:maxTicks/2]
	slices.SortFunc(r.ticks, func(a, b measure.Tick) int { return cmp.Compare(a.To, b.To) })
}

func heldBack(tick measure.Tick) time.Duration {
	longest := tick.Throttled
	for _, p := range tick.Pools {
		longest = max(longest, p.Queued)
	}
	return longest
}

// noteBlocks follows the threads that cannot be woken. If that is all of them, the replica is stopped or frozen, and waits for no disk.
func (r *replica) noteBlocks(awake []*thread, now int64, interval time.Duration) {
	frozen := len(awake) > 0 && !slices.ContainsFunc(awake, func(t *thread) bool { return t.state != uninterruptible && t.state != stopped })
	if frozen && awake[0].state != stopped {
		where := awake[0].waitChannel()
		frozen = notDisk.MatchString(where) || where == "" && len(awake) > 2
	}
	if frozen {
		r.frozen.first, r.frozen.last = cmp.Or(r.frozen.first, now), now
	} else {
		r.endStreak(&r.frozen, measure.Wait{Cause: result.CauseUnknown, What: "was stopped or frozen"}, interval)
	}
	for _, t := range awake {
		if t.state == uninterruptible && !frozen {
			if where := t.waitChannel(); !notDisk.MatchString(where) {
				t.blocked = streak{cmp.Or(t.blocked.first, now), now, cmp.Or(where, t.blocked.where)}
				continue
			}
		}
		r.endBlock(t, interval)
	}
}

func (r *replica) endBlock(t *thread, interval time.Duration) {
	wait := measure.Wait{Cause: result.CauseDisk, Thread: t.name, What: "waited for the disk"}
	if t.blocked.where != "" {
		wait.Detail = "in the kernel's " + t.blocked.where
	}
	r.endStreak(&t.blocked, wait, interval)
}

// endStreak records a wait that was seen more than once. One sight says nothing of its length.
func (r *replica) endStreak(s *streak, wait measure.Wait, interval time.Duration) {
	if s.last > s.first {
		wait.From, wait.To, wait.Error = s.first-int64(interval)/2, s.last+int64(interval)/2, interval/2
		r.waits = append(r.waits, wait)
	}
	*s = streak{}
}

func (r *replica) close() {
	for _, t := range r.threads {
		t.close()
	}
}

func (r *replica) clues() measure.Clues {
	clues := measure.Clues{Watched: r.loaded > 0, Waits: r.waits, Ticks: r.ticks}
	for _, name := range slices.Sorted(maps.Keys(r.pools)) {
		p := r.pools[name]
		if p.active == 0 || r.loaded == 0 {
			continue
		}
		account := measure.Pool{
			ThreadPool: result.ThreadPool{Name: name, Threads: len(p.threads), CPU: p.total.cpu.Seconds(), RunQueue: p.total.queued.Seconds()},
			Active:     float64(p.active) / float64(r.loaded), Wakeups: float64(p.total.wakeups) / float64(r.loaded),
		}
		// The lower middle one, since tidying up after the load takes a tick or two.
		if slices.Sort(p.resting); len(p.resting) >= 3 {
			account.RestingWakeups = float64(p.resting[(len(p.resting)-1)/2])
			asleep, _ := slices.BinarySearch(p.resting, 1)
			account.RestingActive = 1 - float64(asleep)/float64(len(p.resting))
		}
		if len(r.threads) == 0 {
			account.RestingActive = 1
		}
		clues.Pools = append(clues.Pools, account)
	}
	return clues
}
