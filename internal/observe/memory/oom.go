package memory

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

// The limits that a component can hit.
const (
	causeKernel    = "kernel"
	causeHeap      = "heap"
	causeDirect    = "direct"
	causeMetaspace = "metaspace"
	causeNative    = "native"
)

var (
	// The colon keeps an echoed -XX:+ExitOnOutOfMemoryError from counting.
	jvmError    = regexp.MustCompile(`[\w.]*\.OutOf(?:Direct)?MemoryError: (.{1,300})`)
	directLimit = regexp.MustCompile(`(?:limit|max): (\d+)\)`)
	jvmCauses   = []struct {
		cause   string
		message *regexp.Regexp
	}{
		{causeDirect, regexp.MustCompile(`(?i)direct (buffer )?memory`)},
		{causeHeap, regexp.MustCompile(`Java heap space|GC overhead limit exceeded`)},
		{causeMetaspace, regexp.MustCompile(`Metaspace|Compressed class space`)},
		{causeNative, regexp.MustCompile(`(?i)unable to (create|allocate)|Map failed`)},
	}
)

// findJVMError returns the first time that a log tells of a JVM running out of memory.
func findJVMError(log io.Reader) *result.OutOfMemory {
	for lines := bufio.NewReaderSize(log, 64<<10); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return nil
		}
		if !bytes.Contains(line, []byte("MemoryError: ")) {
			continue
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
	}
}

// DescribeOutOfMemory names the limit that a replica hit, and how to raise it.
func DescribeOutOfMemory(c result.Component, oom *result.OutOfMemory) string {
	limit := ""
	if oom.Limit > 0 {
		limit = " at its limit of " + metric.Bytes.Format(float64(oom.Limit))
	}
	switch oom.Cause {
	case causeKernel:
		if oom.Limit == 0 {
			return fmt.Sprintf("the kernel OOM-killed %s, which has no limit of its own: the machine is out of memory", c.Name)
		}
		return fmt.Sprintf("the kernel OOM-killed %s%s: raise components.%s.resources.memory, or have it use less", c.Name, limit, c.Component)
	case causeHeap:
		return fmt.Sprintf("%s ran out of Java heap%s: raise -Xmx, or set components.%s.memory.heapDump to see what fills it", c.Name, limit, c.Component)
	case causeDirect:
		return fmt.Sprintf("%s ran out of direct memory%s: raise -XX:MaxDirectMemorySize", c.Name, limit)
	case causeMetaspace:
		return fmt.Sprintf("%s ran out of metaspace%s: raise -XX:MaxMetaspaceSize", c.Name, limit)
	}
	return fmt.Sprintf("%s ran out of native memory or threads: %s", c.Name, oom.Error)
}

// blame makes running out the run's first cause, in place of the crash that may have followed from it.
func blame(r *result.Result, c result.Component) {
	problem := result.Problem{Kind: result.KindOutOfMemory, Component: c.Name, Message: DescribeOutOfMemory(c, c.Memory.OutOfMemory)}
	if !c.Memory.At.IsZero() {
		problem.Details = Lines(c.Memory)
	}
	r.Problems = slices.DeleteFunc(r.Problems, func(p result.Problem) bool {
		return p.Component == c.Name && (p.Kind == result.KindCrash || p.Kind == result.KindOutOfMemory)
	})
	r.Problems = slices.Insert(r.Problems, 0, problem)
}
