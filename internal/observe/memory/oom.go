package memory

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"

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

// outOfMemory is the problem of a replica whose ledger ends at a limit.
func outOfMemory(c result.Component) result.Problem {
	problem := result.Problem{Kind: result.KindOutOfMemory, Component: c.Name, Message: ledger.DescribeOutOfMemory(c, c.Memory.OutOfMemory)}
	if !c.Memory.At.IsZero() {
		problem.Details = ledger.Lines(c.Memory)
	}
	return problem
}
