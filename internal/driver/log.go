package driver

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/perfrun/perfrun/internal/scenario/secret"
)

// Mask hides the workload's credentials in text, and the login of any URL.
func (c Config) Mask(text string) string {
	var masker secret.Masker
	if auth := c.Workload.Auth; auth != nil {
		masker.Add(string(auth.Password))
		masker.Add(string(auth.Token))
	}
	return masker.Mask(secret.ReplaceLogins(text, secret.Hidden+"@"))
}

// Hundreds of connections lose a broker at once, and all say the same.
const (
	logLines  = 10
	logPeriod = 10 * time.Second
)

// Log writes a client library's warnings, a few at a time and without credentials.
type Log struct {
	config Config
	out    io.Writer

	mu               sync.Mutex
	since            time.Time
	written, dropped int
}

// NewLog returns a Log on standard error.
func NewLog(config Config) *Log { return &Log{config: config, out: os.Stderr} }

// Warnf writes one line, unless too many were written just now.
func (l *Log) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.since) >= logPeriod {
		l.since, l.written = now, 0
	}
	if l.written == logLines {
		l.dropped++
		return
	}
	l.written++
	line := strings.Join(strings.Fields(l.config.Mask(fmt.Sprintf(format, args...))), " ")
	if l.dropped > 0 {
		line += fmt.Sprintf(" (%d earlier warnings left out)", l.dropped)
		l.dropped = 0
	}
	_, _ = fmt.Fprintf(l.out, "%s warning: %s: %s\n", now.UTC().Format("2006-01-02T15:04:05.000Z"), l.config.Workload.Driver, line)
}
