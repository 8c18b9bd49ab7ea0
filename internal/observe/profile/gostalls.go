package profile

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/agent/goprof"
	"github.com/perfrun/perfrun/internal/format/recording/offcpu"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// A Go profile has no times, so perfrun looks at the goroutines while deliveries stand still, and once after.
// A look costs the program about a millisecond, and a run without a stall takes none.
const (
	firstLooks     = 200
	looksPerSecond = 2 // beyond those
	// busyShare is the share of the CPU samples that shows that a goroutine does the program's work.
	busyShare = 0.02
)

// goWaits are the frames that tell why a goroutine waits. The first that is on its stack counts.
var goWaits = []struct {
	frame *regexp.Regexp
	cause result.Cause
	what  string
}{
	{regexp.MustCompile(`^runtime\.(gcAssistAlloc|gcParkAssist|gcWaitOnMark|gcStart|GC)$`), result.CauseGC, "was held up by the garbage collector"},
	{regexp.MustCompile(`sync\.runtime_Semacquire(RW)?MutexR?$`), result.CauseLock, "waited for a mutex"},
	{regexp.MustCompile(`^(syscall|golang\.org/x/sys/unix)\.(Fsync|Fdatasync|Msync|SyncFileRange)$`), result.CauseDisk, "synced a file"},
	{regexp.MustCompile(`^os\.\(\*File\)\.(Write|WriteAt|ReadAt)$`), result.CauseDisk, "read or wrote a file"},
}

// stallWatcher follows one Go program through a window.
type stallWatcher struct {
	stop  func()
	waits []measure.Wait
}

func (g *goRecorder) watchStalls(ctx context.Context) {
	g.stalls = stallWatcher{stop: func() {}}
	w := &g.stalls
	if g.Agent != nil || g.run.Paired || g.run.AwaitStall == nil {
		return
	}
	path := "/debug/pprof/goroutine"
	if jvm.IsPerfrun(g.Target) {
		path = goprof.Goroutines
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	w.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		began, looks := time.Now(), 0
		look := func() (map[measure.Wait]bool, error) {
			if looks++; float64(looks) > firstLooks+looksPerSecond*time.Since(began).Seconds() {
				looks--
				return nil, errTooManyLooks
			}
			content, err := g.get(ctx, path, 0)
			if err != nil {
				return nil, err
			}
			return waitingGoroutines(content)
		}
		for err := error(nil); err == nil; {
			var waits []measure.Wait
			waits, err = followStall(ctx, g.run.AwaitStall, g.run.Now, look)
			w.waits = append(w.waits, waits...)
		}
	}()
}

var errTooManyLooks = fmt.Errorf("more than %d looks a second", looksPerSecond)

// followStall waits for a stall, and gives the waits that were seen in it. One that outlasts it held nothing up, and is not Busy.
// A look that fails, as it does at a program that is down, leaves the stall unexplained.
func followStall(ctx context.Context, await func(context.Context, int64) (int64, error), now func() time.Time, look func() (map[measure.Wait]bool, error)) (ended []measure.Wait, err error) {
	since, err := await(ctx, 0)
	open := map[measure.Wait]measure.Wait{}
	for before, stalled := since, true; err == nil; stalled = since != 0 {
		seen, failure := look()
		if failure != nil {
			return ended, nil
		}
		at := now().UnixNano()
		half := time.Duration(at-before) / 2
		for kind, wait := range open {
			if !seen[kind] {
				wait.To, wait.Error, wait.Busy = before+int64(half), max(wait.Error, half), true
				ended = append(ended, wait)
			}
		}
		maps.DeleteFunc(open, func(kind, _ measure.Wait) bool { return !seen[kind] })
		for kind := range seen {
			if _, known := open[kind]; !known {
				wait := kind
				wait.From, wait.Error = before+int64(half), half
				open[kind] = wait
			}
		}
		if before = at; !stalled {
			for _, wait := range open {
				wait.To = at
				ended = append(ended, wait)
			}
			break
		}
		since, err = await(ctx, since)
	}
	return ended, err
}

// waitingGoroutines reads a goroutine profile. The waits have no times yet.
func waitingGoroutines(content []byte) (map[measure.Wait]bool, error) {
	p, err := pprof.ParseData(content)
	if err != nil {
		return nil, err
	}
	waits := map[measure.Wait]bool{}
	for _, sample := range readable(p).Sample {
		frames := framesOf(sample)
		for _, kind := range goWaits {
			if slices.ContainsFunc(frames, kind.frame.MatchString) && !slices.ContainsFunc(frames, profilersOwn.MatchString) {
				waits[measure.Wait{Cause: kind.cause, Thread: goroutineName(frames), Goroutine: true, What: kind.what + " in " + goCaller(frames)}] = true
				break
			}
		}
	}
	return waits, nil
}

// framesOf gives a stack's functions, the innermost first.
func framesOf(sample *pprof.Sample) (frames []string) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			frames = append(frames, line.Function.Name)
		}
	}
	return frames
}

func goStack(frames []string) offcpu.Stack {
	fromRoot := slices.Clone(frames)
	slices.Reverse(fromRoot)
	return offcpu.GoStack(fromRoot)
}

// goCaller is the innermost function that is the program's own.
func goCaller(frames []string) string { return goStack(frames).Waiter() }

// goroutineName is empty for a goroutine that runs none of the program's own functions.
func goroutineName(frames []string) string { return goStack(frames).Goroutine() }

// addStalls says of each wait whether its goroutine does the program's work, and who holds the mutexes.
func (g *goRecorder) addStalls(a *analysis) {
	if len(g.stalls.waits) == 0 {
		return
	}
	working, holders := g.shares(a, "cpu", goroutineName), g.shares(a, "mutex", goCaller)
	holder := "its holder shows only in a program that calls runtime.SetMutexProfileFraction"
	if a.view("mutex") != nil || g.exact {
		holder = "the mutex profile names no one holder"
	}
	for name, share := range holders {
		if share > 0.5 {
			holder = "the mutex profile puts most waiting down to " + name + " as the holder"
		}
	}
	for _, wait := range g.stalls.waits {
		if wait.Busy = wait.Busy && working[wait.Thread] >= busyShare; wait.Cause == result.CauseLock {
			wait.Detail = holder
		}
		if wait.Thread != "" {
			wait.Thread, wait.What, wait.Detail = shortNames(wait.Thread), shortNames(wait.What), shortNames(wait.Detail)
			a.stalls = append(a.stalls, wait)
		}
	}
}

var importPath = regexp.MustCompile(`[\w.~-]+/`)

// shortNames leaves a function its package's name, without the path to it.
func shortNames(text string) string { return importPath.ReplaceAllString(text, "") }

// shares divides a view that has been written by a name for each stack. A view that cannot be read has none.
func (g *goRecorder) shares(a *analysis, view string, name func(frames []string) string) map[string]float64 {
	v := a.view(view)
	if v == nil {
		return nil
	}
	p, err := flame.ReadPprof(filepath.Join(g.run.Dir, v.Pprof))
	if err != nil {
		return nil
	}
	shares, total := map[string]float64{}, 0.0
	for _, sample := range p.Sample {
		if frames := framesOf(sample); len(frames) > 0 {
			value := float64(sample.Value[len(sample.Value)-1])
			shares[name(frames)], total = shares[name(frames)]+value, total+value
		}
	}
	for name := range shares {
		shares[name] /= total
	}
	return shares
}
