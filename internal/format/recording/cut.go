// Package recording answers questions about JFR recordings: what they hold,
// where time and memory went, and what Netty's allocators did.
//
// Every path may name a plain or gzipped recording, or a JVM's repository
// folder. Damage gives warnings beside the result.
package recording

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/newfile"
)

// IsBadInput reports whether err is the fault of a recording, a window or an output path.
func IsBadInput(err error) bool {
	return errors.Is(err, jfrfile.ErrInvalid) || errors.Is(err, newfile.ErrPath)
}

// Extent is what every analysis says about the recording as a whole.
type Extent struct {
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Seconds  float64   `json:"seconds"`
	Warnings []string  `json:"warnings"`
}

func extentOf(file *jfrfile.File) Extent {
	start, end := file.Span()
	return Extent{start, end, end.Sub(start).Seconds(), file.Warnings()}
}

// Join writes the chunks in a JVM's repository folder as one recording that
// the JDK can read, each up to its last flush. Given a file, it repairs it.
func Join(ctx context.Context, repository, output string) (warnings []string, err error) {
	result, err := Cut(ctx, repository, output, Bound{}, Bound{})
	return result.Warnings, err
}

// A Bound is one side of a window. The zero Bound leaves that side open.
type Bound struct {
	instant time.Time
	offset  time.Duration
	base    int // +1: offset counts from the start; -1: from the end
}

// At is the Bound at an instant.
func At(instant time.Time) Bound { return Bound{instant: instant} }

// earliestMillis tells epoch milliseconds from seconds or an offset with no
// unit. It is in 1973.
const earliestMillis = 1e11

// ParseBound reads an RFC 3339 instant, epoch milliseconds, or an offset such
// as 5s from the recording's start or -5s from its end.
func ParseBound(text string) (Bound, error) {
	if offset, err := time.ParseDuration(text); err == nil {
		if strings.HasPrefix(text, "-") {
			return Bound{offset: offset, base: -1}, nil
		}
		return Bound{offset: offset, base: +1}, nil
	}
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil {
		if millis < earliestMillis {
			return Bound{}, fmt.Errorf("%s is too small for epoch milliseconds; for an offset add a unit, as in %ss", text, text)
		}
		return At(time.UnixMilli(millis)), nil
	}
	instant, err := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return Bound{}, fmt.Errorf("%q is not a time; give an instant with its zone (2026-01-31T12:00:00Z), epoch milliseconds, or an offset (5s, -5s)", text)
	}
	return At(instant), nil
}

func (b Bound) resolve(start, end time.Time) time.Time {
	switch b.base {
	case +1:
		return start.Add(b.offset)
	case -1:
		return end.Add(b.offset)
	}
	return b.instant
}

// CutResult describes a cut. Its Extent is the window, within the recording.
type CutResult struct {
	Extent
	Events int64 // in the window, the one-time events not counted
}

// Cut writes the events that overlap [from, to), and the one-time events.
func Cut(ctx context.Context, input, output string, from, to Bound) (CutResult, error) {
	file, err := jfrfile.Open(ctx, input)
	if err != nil {
		return CutResult{}, err
	}
	defer file.Close()
	fromTime, toTime := from.resolve(file.Span()), to.resolve(file.Span())
	events, err := file.Cut(ctx, output, fromTime, toTime)
	return CutResult{extentOf(file).within(fromTime, toTime), events}, err
}

// within narrows the extent to a window whose zero sides are open.
func (e Extent) within(from, to time.Time) Extent {
	if from.After(e.Start) {
		e.Start = from.UTC()
	}
	if !to.IsZero() && to.Before(e.End) {
		e.End = to.UTC()
	}
	if e.End.Before(e.Start) {
		e.End = e.Start
	}
	e.Seconds = e.End.Sub(e.Start).Seconds()
	return e
}
