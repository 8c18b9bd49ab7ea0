// Package selector reads PromQL's selectors, such as name{a="b",c=~"d.*"}. It is written
// by hand because Prometheus has its parser only in the module of the whole server.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxLength = 1000

// Selector picks samples by their name and labels.
type Selector struct {
	Name     string
	matchers []matcher // sorted, so that their order means nothing
}

type matcher struct {
	label, operator, value string
	pattern                *regexp.Regexp // for =~ and !~
}

var (
	metricName = regexp.MustCompile(`^[A-Za-z_:][\w:]*`)
	condition  = regexp.MustCompile(`^([A-Za-z_]\w*)\s*(=~|!~|!=|=)\s*`)
	quoted     = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|` + "`[^`]*`)")

	errForm = errors.New(`is not a metric's name with or without labels, such as name{a="b",c=~"d.*"}`)
)

// Parse reads a selector. Its error completes a sentence that starts with the text.
func Parse(text string) (Selector, error) {
	if text = strings.TrimSpace(text); len(text) > maxLength {
		return Selector{}, fmt.Errorf("is longer than %d characters; match several values with =~", maxLength)
	}
	s := Selector{Name: metricName.FindString(text)}
	rest := strings.TrimSpace(text[len(s.Name):])
	switch {
	case s.Name != "" && rest == "":
		return s, nil
	case strings.HasPrefix(rest, "("):
		return Selector{}, errors.New("calls a function; name the metric alone, as perfrun takes the rate and the sum itself")
	case s.Name == "" || rest[0] != '{':
		return Selector{}, errForm
	case !strings.HasSuffix(rest, "}"):
		return Selector{}, errors.New("does not end in }; inside YAML's { }, put the whole selector in single quotes")
	}
	for rest = strings.TrimSpace(rest[1 : len(rest)-1]); rest != ""; {
		m, after, err := parseMatcher(rest)
		if err != nil {
			return Selector{}, err
		}
		after, comma := strings.CutPrefix(strings.TrimSpace(after), ",")
		if rest = strings.TrimSpace(after); !comma && rest != "" {
			return Selector{}, fmt.Errorf("needs a comma after the value of %s", m.label)
		}
		s.matchers = append(s.matchers, m)
	}
	slices.SortFunc(s.matchers, func(a, b matcher) int { return strings.Compare(a.String(), b.String()) })
	return s, nil
}

func parseMatcher(text string) (m matcher, rest string, err error) {
	start := condition.FindStringSubmatch(text)
	if start == nil {
		return m, "", errors.New("needs a label's name and one of = != =~ !~ before each value")
	}
	m.label, m.operator, rest = start[1], start[2], text[len(start[0]):]
	literal := quoted.FindString(rest)
	if literal == "" {
		return m, "", fmt.Errorf(`needs quotes around the value of %s, as in %[1]s%s"value"`, m.label, m.operator)
	}
	if m.value = literal[1 : len(literal)-1]; literal[0] == '"' {
		if m.value, err = strconv.Unquote(literal); err != nil {
			return m, "", fmt.Errorf(`has a bad escape in the value of %s; write \\ for a backslash`, m.label)
		}
	}
	if strings.HasSuffix(m.operator, "~") {
		// Alone first, or a)(b would pass once it is wrapped.
		if _, err = regexp.Compile(m.value); err == nil {
			m.pattern, err = regexp.Compile("^(?s:" + m.value + ")$")
		}
		if err != nil {
			return m, "", fmt.Errorf("has a bad pattern for %s: %w", m.label, err)
		}
	}
	return m, rest[len(literal):], nil
}

func (m matcher) String() string { return m.label + m.operator + strconv.Quote(m.value) }

// Matches reports whether a sample's labels meet every condition. A label that is absent is empty.
func (s Selector) Matches(labels map[string]string) bool {
	for _, m := range s.matchers {
		value := labels[m.label]
		same := m.pattern == nil && value == m.value || m.pattern != nil && m.pattern.MatchString(value)
		if same == (m.operator[0] == '!') {
			return false
		}
	}
	return true
}

// Mentions reports whether a condition is on this label.
func (s Selector) Mentions(label string) bool {
	return slices.ContainsFunc(s.matchers, func(m matcher) bool { return m.label == label })
}

// String is the same for selectors that differ only in spaces, quotes and the order of their conditions.
func (s Selector) String() string {
	if len(s.matchers) == 0 {
		return s.Name
	}
	conditions := make([]string, len(s.matchers))
	for i, m := range s.matchers {
		conditions[i] = m.String()
	}
	return s.Name + "{" + strings.Join(conditions, ",") + "}"
}
