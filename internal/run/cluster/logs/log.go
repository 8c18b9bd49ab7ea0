// Package logs writes a component's output to disk, and picks the lines that bear on a failure.
package logs

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
)

// maxLine is how much of a line is looked at.
const maxLine = 64 << 10

// Config is what a log is made from.
type Config struct {
	Path string
	Now  func() time.Time
	Mask func(io.Writer) io.WriteCloser
	// Readers are given each masked line as it arrives.
	Readers []func(at time.Time, line []byte)
}

// Log is the output of all starts of one replica. It is safe for concurrent use.
type Log struct {
	config Config

	mu     sync.Mutex
	masked io.WriteCloser // writes to store
	file   capped
	err    error
	closed bool

	pattern *regexp.Regexp
	matched chan struct{}
	raw     []byte // the unfinished line, before masking

	line   []byte // the unfinished line, after masking
	digest digest
	frozen digest
}

// Open makes the file.
func Open(config Config) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(config.Path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(config.Path)
	if err != nil {
		return nil, err
	}
	l := &Log{config: config, file: capped{file: file, head: headBytes, tail: tailBytes}}
	l.masked = config.Mask(store{l})
	return l, nil
}

// Write never fails, since that would stall the component. Close reports a failure.
func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		_, _ = l.masked.Write(data) // store keeps the error
	}
	for part := range bytes.Lines(data) {
		if l.pattern == nil {
			break
		}
		l.raw = extend(l.raw, part)
		if l.pattern.Match(bytes.TrimRight(l.raw, "\r\n")) {
			close(l.matched)
			l.pattern = nil
		}
		if part[len(part)-1] == '\n' {
			l.raw = l.raw[:0]
		}
	}
	return len(data), nil
}

func extend(line, part []byte) []byte {
	return append(line, part[:min(len(part), maxLine-len(line))]...)
}

// store takes the masked output, while the log is locked.
type store struct{ *Log }

func (s store) Write(data []byte) (int, error) {
	if s.err == nil {
		_, s.err = s.file.Write(data)
	}
	now := s.config.Now()
	for part := range bytes.Lines(data) {
		if s.line = extend(s.line, part); part[len(part)-1] == '\n' {
			s.endLine(now)
		}
	}
	return len(data), nil
}

func (l *Log) endLine(at time.Time) {
	if line := bytes.TrimRight(l.line, "\r\n"); len(line) > 0 {
		l.digest.add(at, line)
		for _, read := range l.config.Readers {
			read(at, line)
		}
	}
	l.line = l.line[:0]
}

// Expect returns a channel that is closed when a line from now on matches.
func (l *Log) Expect(pattern *regexp.Regexp) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pattern, l.matched, l.raw = pattern, make(chan struct{}), nil
	return l.matched
}

// Ready marks the end of the first start-up, whose complaints did no harm.
func (l *Log) Ready() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.digest.ready, l.digest.startUp = l.config.Now(), l.digest.lines
}

// Freeze sets aside what has arrived so far for Explain. After an exit of the
// replica's own it has no more effect, so what the teardown causes is never shown.
func (l *Log) Freeze(exited bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.frozen.exited {
		return
	}
	now := l.config.Now()
	l.endLine(now)
	l.frozen = l.digest.clone()
	l.frozen.end, l.frozen.exited = now, exited
}

// Explain gives the lines up to Freeze that bear on trouble which began at since, or at an unknown time if that is zero.
func (l *Log) Explain(since time.Time) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.frozen.explain(since)
}

// ExplainExit gives the lines that bear on the exit, just now, of the process that was started at began.
func (l *Log) ExplainExit(began time.Time) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.config.Now()
	l.endLine(now)
	d := l.digest.clone()
	d.end, d.exited = now, true
	d.messages = slices.DeleteFunc(slices.Clone(d.messages), func(m *message) bool { return m.at.Before(began) })
	return d.explain(time.Time{})
}

// Close finishes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	flushed := l.masked.Close()
	l.endLine(l.config.Now())
	return errors.Join(flushed, l.err, l.file.file.Close())
}
