package drivertest

import (
	"fmt"
	"strings"
	"sync"
)

// warnings keeps what a driver logs.
type warnings struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *warnings) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(line)
}

// Warnings returns what the driver has logged so far.
func (l *Load) Warnings() string {
	l.warnings.mu.Lock()
	defer l.warnings.mu.Unlock()
	return l.warnings.text.String()
}

// AwaitWarning waits until the driver has logged phrase.
func (l *Load) AwaitWarning(phrase string) {
	l.t.Helper()
	l.Await(fmt.Sprintf("the warning %q", phrase), func(Counts) bool { return strings.Contains(l.Warnings(), phrase) })
}
