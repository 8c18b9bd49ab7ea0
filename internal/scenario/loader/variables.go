package loader

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario/secret"
)

const maxExpanded = 16 << 20

// piece is literal text, or the value of a variable.
type piece struct{ text, variable string }

// template is a value as written, with its variables looked up.
type template []piece

func (t template) String() string {
	var text strings.Builder
	for _, p := range t {
		text.WriteString(p.text)
	}
	return text.String()
}

func (t template) variables() []string {
	var names []string
	for _, p := range t {
		if p.variable != "" {
			names = append(names, p.variable)
		}
	}
	return names
}

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

var variableStart = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(\}|:-)`)

// expand looks up ${NAME} and ${NAME:-default}, and turns $${ into ${. A variable's value is never expanded again.
func (l *loader) expand(text string) (template, error) { return l.expandNested(text, 0) }

func (l *loader) expandNested(text string, depth int) (template, error) {
	var pieces template
	var literal strings.Builder
	var problems []string
	for size := 0; ; {
		start := strings.Index(text, "${")
		if start < 0 {
			break
		}
		if strings.HasSuffix(text[:start], "$") {
			literal.WriteString(text[:start] + "{")
			text = text[start+2:]
			continue
		}
		literal.WriteString(text[:start])
		text = text[start:]
		match, end := variableStart.FindStringSubmatch(text), closingBrace(text)
		if match == nil || end < 0 || depth > 8 {
			return nil, errors.New("a variable is written ${NAME} or ${NAME:-default}; write $${ to pass ${ on to a shell")
		}
		name := match[1]
		value, set := l.env[name]
		if match[2] == ":-" && value == "" {
			fallback, err := l.expandNested(text[len(match[0]):end], depth+1)
			if err != nil {
				return nil, err
			}
			value = fallback.String()
		} else if !set {
			problems = append(problems, unsetAdvice(name))
		}
		if size += len(value); size > maxExpanded {
			return nil, fmt.Errorf("its variables expand to more than %d MiB", maxExpanded>>20)
		}
		l.secrets.taken[name] = true
		if secret.Named(name) && !secret.Switch(value) {
			l.secrets.add(value, name)
		}
		pieces = append(pieces, piece{text: literal.String()}, piece{value, name})
		literal.Reset()
		text = text[end+1:]
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return append(pieces, piece{text: literal.String() + text}), nil
}

func unsetAdvice(name string) string {
	if strings.HasPrefix(name, secret.Prefix) {
		return fmt.Sprintf("the variable %s is not set; it stands for a secret that was kept out of this file", name)
	}
	return fmt.Sprintf("the variable %s is not set; set it, give a default as ${%[1]s:-value}, or write $${%[1]s} to leave it to the component", name)
}

// closingBrace finds the } that matches the first {.
func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}
