package measure

import (
	"time"

	"github.com/perfrun/perfrun/internal/result"
)

// Clues are what the observers saw of one replica that could explain a spike.
type Clues struct {
	Waits []Wait
	// Ticks and Pools are the kernel's, which is Watched only if it is the launcher's own.
	Watched bool
	Ticks   []Tick
	Pools   []Pool
}

// Wait is a time in which a replica, or one of its threads, could not go on.
type Wait struct {
	Cause    result.Cause
	From, To int64
	// Error is how far each end may be off, if the wait was sampled.
	Error time.Duration
	// Thread is empty if the whole replica stood still. A goroutine goes by the function that it runs.
	Thread    string
	Goroutine bool
	// Busy says that a profile saw this thread's pool at work through the window.
	Busy bool
	// What completes a sentence about the thread, such as "waited for a lock in Log.append".
	// Like waits have the same words here; those that differ from one to the next are in Detail.
	What, Detail string
	Holder       string // the thread that had the lock
	// A JVM's ids tell threads of one name apart. They are 0 if they are unknown.
	ThreadID, HolderID int64
}

// Tick is what the kernel counted for a replica since the tick before.
type Tick struct {
	From, To       int64
	CPU, Throttled time.Duration
	Pools          []PoolTick // those that ran or queued for long enough to matter
}

// PoolTick has the highest figures of any one thread of a pool.
type PoolTick struct {
	Name        string
	CPU, Queued time.Duration
}

// Pool is a replica's threads of one name.
type Pool struct {
	result.ThreadPool
	// Active is the share of ticks in which it ran: during the load, and at rest after it. The latter is 1 if it did not live to rest.
	Active, RestingActive float64
	// Wakeups are for each tick: during the load, and at rest after it. The latter is 0 if it is unknown.
	Wakeups, RestingWakeups float64
}
