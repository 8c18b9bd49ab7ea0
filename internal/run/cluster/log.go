package cluster

import "time"

// BeginTeardown ends the restarts, and keeps what the members log from now on out of LinesAbout.
func (c *Cluster) BeginTeardown() {
	c.supervisor.stop()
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
	if lines, found := m.linesOfRestart(since); found {
		return lines
	}
	return m.log.Explain(since)
}
