package latency

import (
	"fmt"
	"io"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Log writes intervals in HdrHistogram's log format (.hlog), with values in microseconds.
type Log struct {
	w       io.Writer
	start   time.Time
	scratch *hdr.Histogram // nil until the header is written
}

// NewLog returns a log whose intervals are timed from start. It writes nothing until the first Add.
func NewLog(w io.Writer, start time.Time) *Log {
	return &Log{w: w, start: start.Truncate(time.Millisecond)}
}

const logHeader = `#[Histogram log format version 1.3]
#[Values are microseconds; Interval_Max is milliseconds]
#[StartTime: %[1]s (seconds since epoch), %[2]s]
#[BaseTime: %[1]s (seconds since epoch)]
"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"
`

// Add writes one interval.
func (l *Log) Add(from, to time.Time, h *Histogram) error {
	if l.scratch == nil {
		l.scratch = hdr.New(1, highest, 3)
		if _, err := fmt.Fprintf(l.w, logHeader, fmt.Sprintf("%.3f", float64(l.start.UnixMilli())/1e3), l.start.UTC().Format(time.RFC3339)); err != nil {
			return err
		}
	}
	l.scratch.Reset()
	for bucket, n := range h.buckets() {
		if err := l.scratch.RecordValues(topOf(bucket), n); err != nil {
			return err
		}
	}
	encoded, err := l.scratch.Encode(hdr.V2CompressedEncodingCookieBase)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(l.w, "%.3f,%.3f,%.3f,%s\n", from.Sub(l.start).Seconds(), to.Sub(from).Seconds(), h.Max()*1e3, encoded)
	return err
}
