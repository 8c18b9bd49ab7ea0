package result

// WaitSource is what off-CPU time was read from.
type WaitSource string

// The sources.
const (
	FromWallSamples  WaitSource = "wall"
	FromEvents       WaitSource = "jfr"
	FromBlockProfile WaitSource = "block"
)

// Limits says what a source is, and what it cannot see.
func (s WaitSource) Limits() string {
	return map[WaitSource]string{
		FromWallSamples:  "the times are estimated from wall-clock samples, which undercount waits for the disk unless JFR's file events have them, and miss a virtual thread's waits for locks",
		FromEvents:       "the times are those of JFR's events, whose thresholds hide short waits however many they are, and which miss a virtual thread's waits for locks; wall-clock samples (--extends profile-broker-offcpu) see short waits too",
		FromBlockProfile: "the times are from Go's block profile, which has locks and channels but no sleep, network or disk, and counts a wait whole when it ends",
	}[s]
}

// WaitReason is what a thread waited for.
type WaitReason string

// The reasons.
const (
	WaitLock    WaitReason = "lock"
	WaitThread  WaitReason = "thread" // another thread's signal: a future, a queue, a condition
	WaitChannel WaitReason = "channel"
	WaitSleep   WaitReason = "sleep"
	WaitDisk    WaitReason = "disk"
	WaitNetwork WaitReason = "network"
	WaitJVM     WaitReason = "jvm" // a safepoint, or a lock of the JVM's own
	WaitOther   WaitReason = "other"
)

// OffCPU is where a recording's threads waited. Times are seconds, summed over threads. Its lists have the longest first, and are bounded.
type OffCPU struct {
	Source      WaitSource  `json:"source"`
	Waited      float64     `json:"waited"` // without Idle
	Idle        float64     `json:"idle"`
	Methods     []Waiter    `json:"methods,omitempty"`
	IdleMethods []Waiter    `json:"idleMethods,omitempty"`
	Pools       []PoolWaits `json:"threadPools,omitempty"` // in Go, goroutines by their first function
}

// Waiter is the innermost method of the application in the stacks of waits for one reason.
type Waiter struct {
	Method  string     `json:"method"`
	Reason  WaitReason `json:"reason"`
	Seconds float64    `json:"seconds"`
	Call    string     `json:"call,omitempty"` // what it had called, for most of that time
	Pool    string     `json:"threadPool"`     // likewise
}

// PoolWaits is the waiting of the threads of one name.
type PoolWaits struct {
	Name   string  `json:"name"`
	Waited float64 `json:"waited"`
	Idle   float64 `json:"idle"`
	Method string  `json:"method"` // that waited longest
}

// Blocked is what eBPF saw of a replica's threads at each context switch. Idle time is part of it.
type Blocked struct {
	Seconds float64       `json:"seconds"` // for which it watched
	Pools   []BlockedPool `json:"threadPools"`
}

// BlockedPool is the threads that have one name in the kernel. Times are seconds, summed over threads.
type BlockedPool struct {
	Name     string             `json:"name"`
	Threads  int                `json:"threads"`
	Switches int64              `json:"switches"`
	Blocked  float64            `json:"blocked"`
	RunQueue float64            `json:"runQueue"`
	Reasons  map[string]float64 `json:"reasons,omitempty"` // Blocked, by futex, poll, sleep, disk, network, pipe, signal or other
}
