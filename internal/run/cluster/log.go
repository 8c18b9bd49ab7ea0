package cluster

import (
	"strings"
	"sync"
	"time"
)

// BeginTeardown keeps what the members log from now on out of LinesAbout.
func (c *Cluster) BeginTeardown() {
	for _, m := range c.all() {
		if m.log != nil {
			m.log.Freeze(false)
		}
	}
}

// LinesAbout picks the lines of the member's log that bear on trouble which began at since, if that is known.
func (m *Member) LinesAbout(since time.Time) []string {
	if m.log == nil {
		return nil
	}
	return m.log.Explain(since)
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
