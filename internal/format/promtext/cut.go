// Package promtext reads pages of Prometheus text. The helper agent cuts a page down to the lines that are
// wanted, and expfmt parses those. It is not given whole pages, since it refuses one for any bad line or for a
// second TYPE of a name, which Pulsar writes.
package promtext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
)

// The limits on a page.
const (
	MaxPage    = 64 << 20
	MaxExcerpt = 8 << 20
	maxLine    = 64 << 10
	maxNames   = 5000
	maxName    = 200
)

// Request asks for part of a page.
type Request struct {
	URL     string
	Headers map[string]string
	// Names are the metrics that are wanted, each with its buckets, count and sum.
	Names []string
	// List asks for the names of the other metrics too.
	List bool
}

// Excerpt is the part of a page that was asked for.
type Excerpt struct {
	Lines []byte
	Types map[string]string // as the page declares them
	Names []string
}

var errNoEnd = errors.New("its last line has no end") // and perhaps half a number

// sampleLine tells a page of metrics from one that says "Service Unavailable" or "Error 503".
var sampleLine = regexp.MustCompile(`^(?:[a-z]\w*\s+|\w*[_:][\w:]*\s+|[\w:]+\s*\{.*\}\s*)[-+]?(?:[\d.][\d.eE+-]*|(?i:nan|inf))(?:\s+[-\d.]+)?$`)

// Cut reads a page, and keeps what the request asks for.
func Cut(page io.Reader, request Request) (Excerpt, error) {
	excerpt, names, hasSample := Excerpt{Types: map[string]string{}}, map[string]bool{}, false
	limited := &io.LimitedReader{R: page, N: MaxPage + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF && len(data) > 0 && limited.N > 0 && !bytes.Contains(data, []byte("\n")) {
			return 0, nil, errNoEnd
		}
		return bufio.ScanLines(data, atEOF)
	})
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if comment, ok := bytes.CutPrefix(line, []byte("#")); ok {
			words := bytes.Fields(comment)
			if len(words) == 3 && string(words[0]) == "TYPE" && request.declares(words[1]) && len(excerpt.Types) < maxNames {
				excerpt.Types[string(words[1])] = fmt.Sprintf("%.20s", bytes.ToLower(words[2]))
			}
			continue
		}
		name := nameOf(line)
		if len(name) == 0 {
			continue
		}
		hasSample = hasSample || sampleLine.Match(line)
		if request.List && len(names) < maxNames && len(name) <= maxName {
			names[string(name)] = true
		}
		if request.wants(name) {
			if excerpt.Lines = append(append(excerpt.Lines, line...), '\n'); len(excerpt.Lines) > MaxExcerpt {
				return Excerpt{}, fmt.Errorf("the selected metrics take more than %d MiB of the page; select fewer, or have the component give fewer labels", MaxExcerpt>>20)
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Excerpt{}, fmt.Errorf("a line of the page is longer than %d KiB; check that the url gives Prometheus text", maxLine>>10)
	case err != nil && (hasSample || !errors.Is(err, errNoEnd)):
		return Excerpt{}, fmt.Errorf("the page broke off: %w", err)
	case limited.N == 0:
		return Excerpt{}, fmt.Errorf("the page is larger than %d MiB; have the component give fewer metrics", MaxPage>>20)
	case !hasSample:
		return Excerpt{}, errors.New("the page has no metrics; check that the url gives Prometheus text")
	}
	excerpt.Names = slices.Sorted(maps.Keys(names))
	return excerpt, nil
}

// nameOf is the metric's name that a line starts with, or nothing.
func nameOf(line []byte) []byte {
	for i, c := range line {
		switch {
		case c == '{' || c == ' ' || c == '\t':
			return line[:i]
		case c != '_' && c != ':' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9'):
			return nil
		}
	}
	return nil
}

func (r Request) wants(name []byte) bool {
	return slices.ContainsFunc(r.Names, func(wanted string) bool {
		if len(name) < len(wanted) || string(name[:len(wanted)]) != wanted {
			return false
		}
		switch suffix := name[len(wanted):]; string(suffix) {
		case "", "_bucket", "_count", "_sum", "_overflow":
			return true
		default:
			return bytes.HasPrefix(suffix, []byte("_le_"))
		}
	})
}

// declares reports whether the TYPE of this name may be that of a wanted metric, as that of a is of a_count.
func (r Request) declares(name []byte) bool {
	return slices.ContainsFunc(r.Names, func(wanted string) bool { return len(name) <= len(wanted) && wanted[:len(name)] == string(name) })
}
