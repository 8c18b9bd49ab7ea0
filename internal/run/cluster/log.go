package cluster

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

const (
	maxMatchedLine = 64 << 10
	tailBytes      = 16 << 10
	tailLines      = 15
)

// logFile streams a member's output to disk, and can watch it for a line.
type logFile struct {
	mu     sync.Mutex
	file   *os.File
	masked io.WriteCloser
	err    error
	closed bool

	pattern *regexp.Regexp
	matched chan struct{}
	line    []byte
}

func openLog(path string, mask func(io.Writer) io.WriteCloser) (*logFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	// The mask must not close the file under us.
	return &logFile{file: file, masked: mask(struct{ io.Writer }{file})}, nil
}

// Write never fails, since that would stall the component. Close reports a failure.
func (l *logFile) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil && !l.closed {
		_, l.err = l.masked.Write(data)
	}
	for part := range bytes.Lines(data) {
		if l.pattern == nil {
			break
		}
		l.line = append(l.line, part[:min(len(part), maxMatchedLine-len(l.line))]...)
		if l.pattern.Match(bytes.TrimRight(l.line, "\r\n")) {
			close(l.matched)
			l.pattern = nil
		}
		if part[len(part)-1] == '\n' {
			l.line = l.line[:0]
		}
	}
	return len(data), nil
}

// expect returns a channel that is closed when a line from now on matches.
func (l *logFile) expect(pattern *regexp.Regexp) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pattern, l.matched, l.line = pattern, make(chan struct{}), nil
	return l.matched
}

func (l *logFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return errors.Join(l.err, l.masked.Close(), l.file.Close())
}

// LastLines returns the end of the member's log.
func (m *Member) LastLines() []string {
	if m.log == nil {
		return nil
	}
	file, err := os.Open(m.log.file.Name())
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter log is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, tailBytes))
	lines := strings.FieldsFunc(strings.ToValidUTF8(string(data), "?"), func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(len(lines)-tailLines, 0):]
}

// lastBytes keeps the end of what is written to it.
type lastBytes struct {
	mu    sync.Mutex
	limit int
	data  []byte
}

func (b *lastBytes) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, data...)
	b.data = b.data[max(len(b.data)-b.limit, 0):]
	return len(data), nil
}

func (b *lastBytes) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(string(b.data))
}
