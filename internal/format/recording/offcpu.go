package recording

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/format/recording/offcpu"
	"github.com/perfrun/perfrun/internal/result"
)

// OffCPUOptions choose what ReadOffCPU counts.
type OffCPUOptions struct {
	From, To Bound    // a wait counts for its part between them
	Idle     []string // rules to put before the shipped idle list
	ByThread bool
}

// ReadOffCPU says where threads waited. It gives no view if the recording has no waits at all.
// Give it the whole recording, since a cut lacks the wall-clock samples of waits that began before it.
func ReadOffCPU(ctx context.Context, path string, options OffCPUOptions) (view *offcpu.View, warnings []string, err error) {
	list, err := offcpu.NewIdleList(options.Idle)
	if err != nil {
		return nil, nil, jfrfile.Invalidf("%w", err)
	}
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	window := extentOf(file).within(options.From.resolve(file.Span()), options.To.resolve(file.Span()))
	scan := newOffCPUScan(window)
	if err := file.Sequentially(ctx, func(c *jfrfile.Chunk) error { scan.read(ctx, c); return nil }); err != nil {
		return nil, nil, err
	}
	source, chosen := scan.choose()
	if scan.table.samples = chosen; scan.table.largerThan(maxOffCPUFrames) {
		return nil, nil, jfrfile.Invalidf("the distinct stacks of %s have more than %d frames; cut it to a shorter window", path, maxOffCPUFrames)
	}
	if len(chosen.entries) == 0 {
		return nil, file.Warnings(), nil
	}
	view = new(offcpu.NewView(source, scan.name(chosen.entries), list, options.ByThread))
	view.Profile.TimeNanos, view.Profile.DurationNanos = window.Start.UnixNano(), int64(window.End.Sub(window.Start))
	return view, file.Warnings(), nil
}

// offCPUOfPprof takes a Go block profile, or this view as a run wrote it.
func offCPUOfPprof(path string, p *profile.Profile, idle []string) (*profile.Profile, error) {
	if p.PeriodType != nil && p.PeriodType.Type == string(OffCPU) {
		if len(idle) > 0 {
			return nil, jfrfile.Invalidf("%s has had its idle waits removed already; give --idle the recording or the block profile", path)
		}
		return p, nil
	}
	list, err := offcpu.NewIdleList(idle)
	if err != nil {
		return nil, jfrfile.Invalidf("%w", err)
	}
	view, err := offcpu.FromBlockProfile(p, list)
	if err != nil {
		return nil, jfrfile.Invalidf("%s has no off-CPU time: %w", path, err)
	}
	return view.Profile, nil
}

// maxOffCPUFrames is lower than maxFrames, since this view holds names and not ids.
const maxOffCPUFrames = maxFrames / 8

// choose takes wall-clock samples if there are any, and else the events. Samples miss virtual threads, and most of a long wait
// for the disk, which a signal does not interrupt. Events miss the short ones. So for the disk, each thread has whichever saw more.
func (s *offCPUScan) choose() (result.WaitSource, tally) {
	source, moreSampled := result.FromEvents, map[int64]int64{} // by thread
	if len(s.sampled.entries) > 0 {
		source = result.FromWallSamples
		s.spans = slices.DeleteFunc(s.spans, func(e span) bool { return e.event != fileEvent && s.threads[e.thread].id >= 0 })
	}
	lengths := ownLengths(s.spans)
	for i, e := range s.spans {
		moreSampled[int64(e.thread)] -= lengths[i]
	}
	for _, e := range s.sampled.entries {
		if s.stack(e.stack).Reason == result.WaitDisk {
			moreSampled[e.thread] += e.value
		}
	}
	var chosen tally
	for i, e := range s.spans {
		if lengths[i] > 0 && moreSampled[int64(e.thread)] <= 0 {
			chosen.add(sampleKey{stack: int64(e.stack), thread: int64(e.thread), class: int64(e.event)}, amount{1, lengths[i]})
		}
	}
	for _, e := range s.sampled.entries {
		if s.stack(e.stack).Reason != result.WaitDisk || moreSampled[e.thread] > 0 {
			chosen.add(e.sampleKey, e.amount)
		}
	}
	return source, chosen
}

// ownLengths sorts spans, and gives the length of each without those inside it:
// a socket's write may wait for a lock, and both are events.
func ownLengths(spans []span) []int64 {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.thread, b.thread), cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to), cmp.Compare(b.event, a.event))
	})
	lengths := make([]int64, len(spans))
	var open []int
	for i, e := range spans {
		open = slices.DeleteFunc(open, func(outer int) bool { return spans[outer].thread != e.thread || spans[outer].to <= e.from })
		if len(open) > 0 {
			outer := open[len(open)-1]
			lengths[outer] -= min(e.to, spans[outer].to) - e.from
		}
		if lengths[i] = e.to - e.from; len(open) < maxNesting {
			open = append(open, i)
		}
	}
	return lengths
}

// maxNesting is more than real events reach, and keeps made-up ones from taking quadratic time.
const maxNesting = 8

func (s *offCPUScan) name(entries []tallyEntry) []offcpu.Wait {
	waits := make([]offcpu.Wait, len(entries))
	for i, e := range entries {
		stack := s.stack(e.stack)
		stack.Reason = cmp.Or(eventReasons[e.class], stack.Reason)
		waits[i] = offcpu.Wait{Stack: stack, Thread: s.threads[e.thread].name, Count: e.samples, Time: time.Duration(e.value)}
	}
	return waits
}

func (s *offCPUScan) stack(id int64) offcpu.Stack {
	stack, ok := s.stacks[id]
	if !ok {
		stack = s.table.waitStack(id)
		s.stacks[id] = stack
	}
	return stack
}

func (t *stackTable) waitStack(id int64) offcpu.Stack {
	var frames []offcpu.Frame
	for _, id := range slices.Backward(t.appendFrames(nil, id)) {
		frames = append(frames, offcpu.Frame{Name: t.frames[id].name, Library: t.frames[id].library})
	}
	return offcpu.RecordedStack(frames)
}
