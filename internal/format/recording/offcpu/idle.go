package offcpu

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
)

//go:embed idle.txt
var shipped string

// A rule is one line of the idle list, whose head has the syntax.
type rule struct {
	keep   bool
	thread string
	entry  bool
	chain  []string // callers, then the method that the wait is in
}

// IdleList tells waits for work from waits in the middle of it.
type IdleList struct{ users, shipped []rule }

// NewIdleList puts a user's rules before the shipped ones.
func NewIdleList(rules []string) (*IdleList, error) {
	list := &IdleList{}
	for _, text := range rules {
		r, err := parseRule(text)
		if err != nil {
			return nil, err
		}
		list.users = append(list.users, r)
	}
	for line := range strings.Lines(shipped) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		r, err := parseRule(line)
		if err != nil {
			return nil, err
		}
		list.shipped = append(list.shipped, r)
	}
	return list, nil
}

func parseRule(text string) (r rule, err error) {
	rest, keep := strings.CutPrefix(strings.TrimSpace(text), "!")
	if thread, ok := strings.CutPrefix(rest, "thread:"); ok && strings.TrimSpace(thread) != "" {
		return rule{keep: keep, thread: strings.TrimSpace(thread)}, nil
	}
	rest, entry := strings.CutPrefix(rest, "entry:")
	r = rule{keep: keep, entry: entry}
	for part := range strings.SplitSeq(rest, ">") {
		if part = strings.TrimSpace(part); part == "" || part == "thread:" {
			return r, fmt.Errorf("the idle rule %q lacks a name; write a method such as com.example.Worker.nextTask, CALLER > METHOD, or thread:NAME", text)
		}
		r.chain = append(r.chain, part)
	}
	return r, nil
}

// idle goes by the first rule that fits.
func (l *IdleList) idle(s Stack, thread string) bool {
	fits := func(r rule) bool { return r.fits(s, thread) }
	if i := slices.IndexFunc(l.users, fits); i >= 0 {
		return !l.users[i].keep
	}
	if s.Reason == result.WaitLock && s.entry >= 0 {
		return false
	}
	i := slices.IndexFunc(l.shipped, fits)
	return i >= 0 && !l.shipped[i].keep
}

func (r rule) fits(s Stack, thread string) bool {
	if r.thread != "" {
		return matches(r.thread, thread)
	}
	if r.entry && s.entry >= 0 && s.entry != s.waiter {
		return false
	}
	innermost := len(s.frames) - 1
	if r.entry && s.entry >= 0 {
		innermost = min(innermost, s.waiter+1) // a select deep in database/sql is no wait for work
	}
	// The method must be the waiter or beneath it, so that naming a loop hides nothing that its tasks do.
	lowest := s.waiter
	if s.entry < 0 {
		lowest = 0
	}
	left := len(r.chain) - 1
	for i := innermost; i >= lowest && left >= 0; i-- {
		if matches(r.chain[left], s.frames[i]) {
			left, lowest = left-1, 0
		}
	}
	return left < 0
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// matches takes * for any text. path.Match would stop at the slashes of Go's names, and read their brackets.
func matches(pattern, name string) bool {
	part, pattern, more := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, part)
	if !ok || !more {
		return ok && name == ""
	}
	for {
		if part, pattern, more = strings.Cut(pattern, "*"); !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
