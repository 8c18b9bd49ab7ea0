package memory

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/ledger"
)

var (
	// The colon keeps an echoed -XX:+ExitOnOutOfMemoryError from counting.
	jvmError    = regexp.MustCompile(`[\w.]*\.OutOf(?:Direct)?MemoryError: (.{1,300})`)
	directLimit = regexp.MustCompile(`(?:limit|max): (\d+)\)`)
	jvmCauses   = []struct {
		cause   string
		message *regexp.Regexp
	}{
		{ledger.CauseDirect, regexp.MustCompile(`(?i)direct (buffer )?memory`)},
		{ledger.CauseHeap, regexp.MustCompile(`Java heap space|GC overhead limit exceeded`)},
		{ledger.CauseMetaspace, regexp.MustCompile(`Metaspace|Compressed class space`)},
		{ledger.CauseNative, regexp.MustCompile(`(?i)unable to (create|allocate)|Map failed`)},
	}
)

const (
	// repeatGap is the longest wait between errors that are one OOM: each thread logs its own, and often twice.
	repeatGap = 2 * time.Second
	// maxListed bounds a replica's list. Later errors count as repeats, unless their cause is new.
	maxListed = 20
)

// parseJVMError returns the OOM that a line of a log tells of, or nil.
func parseJVMError(line []byte) *result.OutOfMemory {
	if !bytes.Contains(line, []byte("MemoryError: ")) {
		return nil
	}
	match := jvmError.FindSubmatch(line)
	for _, known := range jvmCauses {
		if match == nil || !known.message.Match(match[1]) {
			continue
		}
		found := &result.OutOfMemory{Cause: known.cause, Error: strings.ToValidUTF8(string(match[0]), "")}
		if limit := directLimit.FindSubmatch(match[1]); limit != nil {
			found.Limit, _ = strconv.ParseInt(string(limit[1]), 10, 64)
		}
		return found
	}
	return nil
}

// jvmErrors gathers the OOMs in a replica's log as its lines arrive, since the file has no times and may lose its middle.
type jvmErrors struct {
	listed []*result.OutOfMemory
	latest map[string]time.Time // by cause
}

func (e *jvmErrors) read(at time.Time, line []byte) {
	found := parseJVMError(line)
	if found == nil {
		return
	}
	if e.latest == nil {
		e.latest = map[string]time.Time{}
	}
	repeated := at.Sub(e.latest[found.Cause]) <= repeatGap || len(e.listed) >= maxListed
	found.At, e.latest[found.Cause] = at.UTC(), at
	for _, earlier := range slices.Backward(e.listed) {
		if repeated && earlier.Cause == found.Cause {
			earlier.Repeats++
			return
		}
	}
	e.listed = append(e.listed, found)
}

// limitsHit lists the replica's OOMs in order of time. A JVM may have gone on running after one.
func (w *watched) limitsHit(kills []time.Time, limit int64) []*result.OutOfMemory {
	all := slices.Clone(w.logged.listed)
	for _, at := range kills {
		all = append(all, &result.OutOfMemory{Cause: ledger.CauseKernel, Limit: limit, At: at.UTC()})
	}
	slices.SortStableFunc(all, func(a, b *result.OutOfMemory) int { return a.At.Compare(b.At) })
	return all
}

// outOfMemory is the problem of a replica that hit a limit.
func outOfMemory(c result.Component, oom *result.OutOfMemory) result.Problem {
	return result.Problem{
		Kind: result.KindOutOfMemory, Component: c.Name, Since: oom.At,
		Message: ledger.DescribeOutOfMemory(c, oom), Details: ledger.OutOfMemoryLines(c.Memory, oom),
	}
}
