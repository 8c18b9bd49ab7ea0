package logs

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

const (
	recentLines = 15
	headLines   = 6 // of one message
	causeLines  = 3
	shownBytes  = 1000 // of one line
	// Of each level, a stretch of time keeps its first few messages. Stretches double when there are too many.
	perStretch  = 4
	maxMessages = 1000
	// messageGap is the longest wait between two lines of one message.
	messageGap = time.Second
)

// message is a warning or an error, with the lines that continue it.
type message struct {
	level       level
	at, until   time.Time
	first, last int // numbers of its lines in the log
	head        []string
	cause       []string // from its last "Caused by"
}

type line struct {
	at   time.Time
	text []byte
}

// digest is what may be worth showing of a log, in memory that does not grow with it.
type digest struct {
	lines  int
	recent [recentLines]line // a ring

	messages  []*message
	doublings int
	open      *message // the one that the next line may continue
	lastError *message

	ready   time.Time // zero if it never was
	startUp int       // the lines before then
	end     time.Time
	exited  bool
}

func (d *digest) add(at time.Time, text []byte) {
	found := levelOf(text)
	text = text[:min(len(text), shownBytes)]
	slot := &d.recent[d.lines%recentLines]
	slot.at, slot.text = at, append(slot.text[:0], text...)
	d.lines++

	if d.open != nil && d.open.takes(at, text, found) {
		d.open.add(at, text)
		return
	}
	if d.open = nil; found < warning {
		return
	}
	d.open = &message{level: min(found, failure), at: at, until: at, first: d.lines, last: d.lines, head: []string{printable(text)}}
	if found > warning {
		d.lastError = d.open
	}
	for d.keep(d.open); len(d.messages) > maxMessages; {
		all := d.messages
		d.messages = nil
		d.doublings++
		for _, m := range all {
			d.keep(m)
		}
	}
}

func (d *digest) keep(m *message) {
	alike := 0
	for _, other := range slices.Backward(d.messages) {
		if m.at.Sub(other.at) >= time.Second<<d.doublings || other.first <= d.startUp && m.first > d.startUp {
			break
		}
		if other.level == m.level {
			alike++
		}
	}
	if alike < perStretch {
		d.messages = append(d.messages, m)
	}
}

// clone shares nothing that a later line changes.
func (d *digest) clone() digest {
	c := *d
	for i := range c.recent {
		c.recent[i].text = slices.Clone(c.recent[i].text)
	}
	c.messages = nil
	for _, m := range d.messages {
		c.messages = append(c.messages, new(*m))
	}
	if d.lastError != nil {
		c.lastError = new(*d.lastError)
	}
	return c
}

func isCause(text []byte) bool { return bytes.HasPrefix(text, []byte("Caused by")) }

func (m *message) takes(at time.Time, text []byte, found level) bool {
	return at.Sub(m.until) <= messageGap && !stamped(text) && (found == unmarked || isCause(text) || found == exception && m.first == m.last)
}

func (m *message) add(at time.Time, text []byte) {
	m.until = at
	m.last++
	switch {
	case isCause(text):
		m.cause = []string{printable(text)}
	case m.cause == nil && len(m.head) < headLines:
		m.head = append(m.head, printable(text))
	case m.cause != nil && len(m.cause) < causeLines:
		m.cause = append(m.cause, printable(text))
	}
}

func printable(text []byte) string { return strings.ToValidUTF8(string(text), "?") }
