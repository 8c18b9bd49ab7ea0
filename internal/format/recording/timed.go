package recording

import (
	"context"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/render/flame"
)

// TimedViews are the views whose samples ReadTimed can place in time.
func TimedViews() []View { return []View{CPU, Wall} }

// TimedOptions choose what ReadTimed reads.
type TimedOptions struct {
	Views    []View // of TimedViews
	ByThread bool
	Zero     time.Time     // on the recording's clock; all times count from it
	Window   flame.Stretch // of the samples to keep
}

// ReadTimed reads views with the time of each sample. A view is absent if it has no samples, or if
// an old async-profiler has joined some of them without saying how long they took.
func ReadTimed(ctx context.Context, path string, options TimedOptions) (timed map[View]*flame.Timed, warnings []string, err error) {
	file, err := jfrfile.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	table, indexes := newStackTable(), map[sampleKey]int32{}
	var hits []flame.Hit // whose Sample is an index of the table's entries
	var unplaced source
	err = file.Each(ctx, func(c *jfrfile.Chunk) func() error {
		read := readHits(ctx, c, table, options)
		return func() error {
			unplaced |= read.unplaced
			inTable := slices.Repeat([]int32{noFrame}, read.keys)
			for _, e := range read.entries {
				if _, ok := indexes[e.sampleKey]; !ok {
					indexes[e.sampleKey] = int32(len(indexes))
				}
				inTable[e.value] = indexes[e.sampleKey]
			}
			table.add(read.entries)
			for _, hit := range read.hits {
				if hit.Sample = inTable[hit.Sample]; hit.Sample != noFrame {
					hits = append(hits, hit)
				}
			}
			return nil
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if table.largerThan(maxFrames) {
		return nil, nil, jfrfile.Invalidf("the distinct stacks of %s have more than %d frames; cut it to a shorter window", path, maxFrames)
	}
	extent := extentOf(file)
	covered := options.Window.Within(flame.Stretch{From: extent.Start.Sub(options.Zero), To: extent.End.Sub(options.Zero)})
	timed = map[View]*flame.Timed{}
	for _, view := range options.Views {
		if chosen, ok := view.pick(table.present); ok && chosen.takes&unplaced == 0 {
			timed[view] = &flame.Timed{Profile: table.profile(view, chosen, extent), Hits: table.hitsOf(chosen, hits), Stretch: covered}
			if view == Wall {
				timed[view].Round = roundOf(timed[view].Hits)
			}
		}
	}
	return timed, extent.Warnings, nil
}

// roundOf is the time between two wall-clock samples of a thread, as those that were joined show it.
func roundOf(hits []flame.Hit) time.Duration {
	var span, steps time.Duration
	for _, hit := range hits {
		if hit.Span > 0 && hit.Count > 1 {
			span, steps = span+hit.Span, steps+time.Duration(hit.Count-1)
		}
	}
	if steps == 0 {
		return defaultWallInterval
	}
	return span / steps
}

// hitsOf keeps the hits of a tier, numbered as the samples of its profile are.
func (t *stackTable) hitsOf(chosen tier, all []flame.Hit) (hits []flame.Hit) {
	samples, next := make([]int32, len(t.samples.entries)), int32(0)
	for i, e := range t.samples.entries {
		if samples[i] = noFrame; e.source&chosen.takes != 0 {
			samples[i], next = next, next+1
		}
	}
	for _, hit := range all {
		if hit.Sample = samples[hit.Sample]; hit.Sample != noFrame {
			hits = append(hits, hit)
		}
	}
	return hits
}

// chunkHits are the timed samples of one chunk. The views that have them only count samples, so
// each entry's value is free to hold the number by which the hits know it.
type chunkHits struct {
	entries  []tallyEntry
	keys     int
	hits     []flame.Hit
	unplaced source
}

// maxBatch is far above the 1,000 samples that async-profiler joins at most, and bounds the work that a damaged count makes.
const maxBatch = 1 << 16

func readHits(ctx context.Context, c *jfrfile.Chunk, table *stackTable, options TimedOptions) (read chunkHits) {
	var wanted source
	for _, view := range options.Views {
		wanted |= view.sources()
	}
	samples, plans := newChunkSamples(c, wanted, options.ByThread), make([]*jfrfile.Plan, len(c.Types()))
	for i, t := range c.Types() {
		if samples.readers[i] != nil {
			// async-profiler joins the samples of a sleeping thread into one event, which starts with the first.
			plans[i] = t.Plan("startTime", "timeSpan")
		}
	}
	var entries []tallyEntry
	var row jfrfile.Row
	numbers, zero := map[sampleKey]int32{}, options.Zero.UnixNano()
	for e := c.Events(ctx); e.Next(); {
		if plans[e.Type.Index] == nil || !e.Read(plans[e.Type.Index], &row) {
			continue
		}
		hit := flame.Hit{At: time.Duration(c.Nanos(row[0]) - zero), Span: time.Duration(max(0, c.Timespan(row[1])))}
		if hit.At >= options.Window.To || hit.At+hit.Span < options.Window.From {
			continue
		}
		one, ok := samples.takeOne(e)
		if !ok || one.samples < 1 || one.samples > maxBatch {
			continue
		}
		if one.samples > 1 && hit.Span == 0 {
			read.unplaced |= one.source
		}
		if hit.Sample, ok = numbers[one.sampleKey]; !ok {
			hit.Sample = int32(len(entries))
			numbers[one.sampleKey], entries = hit.Sample, append(entries, tallyEntry{one.sampleKey, amount{value: int64(hit.Sample)}})
		}
		entries[hit.Sample].samples += one.samples
		hit.Count = int32(one.samples)
		read.hits = append(read.hits, hit)
	}
	samples.tally.entries = entries
	read.keys, read.entries = len(entries), table.resolve(samples)
	return read
}

// takeOne gives the current event as a sample, if it is a wanted one, and leaves the tally empty.
func (s *chunkSamples) takeOne(e *jfrfile.Events) (one tallyEntry, ok bool) {
	if s.take(e); len(s.tally.entries) == 0 {
		return one, false
	}
	one, s.tally.entries = s.tally.entries[0], s.tally.entries[:0]
	clear(s.tally.slots)
	return one, true
}
