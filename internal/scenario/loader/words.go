package loader

import (
	"errors"
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// splitWords splits a command as a POSIX shell would, with quotes and
// backslashes. An unquoted variable is split at spaces, unless it is a secret.
//
// The libraries for this take one string, and so cannot tell which part of a word
// came from a variable. They also refuse or change commands that are valid here,
// such as those with an unquoted parenthesis or with \d inside double quotes.
func splitWords(command template) ([]template, error) {
	var s splitter
	for _, p := range command {
		switch {
		case p.variable == "":
			if err := s.literal(p.text); err != nil {
				return nil, err
			}
		case s.quote != 0 || secret.Named(p.variable) || !strings.ContainsAny(p.text, " \t\n") && p.text != "":
			s.flush()
			s.word, s.started = append(s.word, p), true
		default:
			for i, word := range strings.Fields(p.text) {
				if i > 0 {
					s.endWord()
				}
				s.add(word)
			}
		}
	}
	if s.quote != 0 {
		return nil, fmt.Errorf("a %c is never closed", s.quote)
	}
	s.endWord()
	return s.words, nil
}

// commandAsList rewrites a command line as its words, so that one of them can be
// overridden. A line with a mistake stays as it is.
func (l *loader) commandAsList(line *tree.Node) *tree.Node {
	command, expandErr := l.expand(line.Text)
	words, err := splitWords(command)
	if expandErr != nil || err != nil {
		return line
	}
	list := &tree.Node{Kind: tree.List, At: line.At}
	for _, word := range words {
		var text string
		for _, p := range word {
			if p.text != "" && l.env[p.variable] == p.text && !strings.HasSuffix(text, "$") {
				text += "${" + p.variable + "}"
			} else {
				text += escape(p.text)
			}
		}
		list.Items = append(list.Items, tree.NewScalar(text, line.At))
	}
	return list
}

type splitter struct {
	words   []template
	word    template
	text    strings.Builder
	started bool // "" is a word
	quote   byte
}

func (s *splitter) literal(text string) error {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == s.quote && c != 0:
			s.quote = 0
		case c == '\\' && i+1 < len(text) && (s.quote == 0 || s.quote == '"' && strings.IndexByte("\"\\$`\n", text[i+1]) >= 0):
			if i++; text[i] != '\n' {
				s.add(text[i : i+1])
			}
		case s.quote != 0:
			s.add(text[i : i+1])
		case c == '"' || c == '\'':
			s.quote, s.started = c, true
		case c == ' ' || c == '\t' || c == '\n':
			s.endWord()
		case strings.IndexByte("|&;<>`", c) >= 0:
			return errors.New("no shell runs it, so " + text[i:i+1] + ` would do nothing; write [sh, -c, "..."], or put it in quotes`)
		default:
			s.add(text[i : i+1])
		}
	}
	return nil
}

func (s *splitter) add(text string) {
	s.text.WriteString(text)
	s.started = true
}

func (s *splitter) flush() {
	s.word = append(s.word, piece{text: s.text.String()})
	s.text.Reset()
}

func (s *splitter) endWord() {
	if s.started {
		s.flush()
		s.words, s.word, s.started = append(s.words, s.word), nil, false
	}
}
