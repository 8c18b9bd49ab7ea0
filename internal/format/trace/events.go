// Package trace writes and reads Chrome trace-event files.
package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const maxEventBytes = 16 << 20

// scanner splits a stream into events. It accepts what a recorder that appends
// and may be killed leaves: no closing bracket, a cut line, and a new array after it.
type scanner struct {
	in      *bufio.Reader
	wrapped bool // the array is a member of an object, so its end is the last of the events
	onEvent func(object []byte) bool
	onRun   func()

	line         int
	damaged      int
	firstDamaged int // its line
}

func newScanner(r io.Reader) (*scanner, error) {
	in := bufio.NewReaderSize(r, 256<<10)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(unzipped, 256<<10)
	}
	head, _ := in.Peek(4096)
	start := bytes.TrimLeft(head, "\ufeff \t\r\n")
	switch {
	case bytes.HasPrefix(start, []byte("[")):
		return &scanner{in: in, line: 1}, nil
	case !bytes.HasPrefix(start, []byte("{")):
		return nil, errors.New(`line 1: a trace-event file is UTF-8, and starts with [ or {"traceEvents": [`)
	}
	_, _ = in.Discard(len(head) - len(start))
	members := json.NewDecoder(io.LimitReader(in, maxEventBytes))
	_, err := members.Token()
	for err == nil && members.More() {
		var key json.Token
		if key, err = members.Token(); key == "traceEvents" {
			return &scanner{in: bufio.NewReaderSize(io.MultiReader(members.Buffered(), in), 256<<10), wrapped: true, line: 1}, nil
		} else if err == nil {
			err = members.Decode(new(json.RawMessage))
		}
	}
	return nil, fmt.Errorf("the object has no traceEvents in its first %d MiB, so it is no trace-event file", maxEventBytes>>20)
}

func (s *scanner) scan() error {
	var object []byte
	var depth int
	var quoted, escaped, manyLines bool
	for {
		b, err := s.in.ReadByte()
		if err != nil {
			if depth > 0 {
				s.salvage(object)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			}
			return err
		}
		switch {
		case depth == 0 && b == '[':
			s.onRun()
		case depth == 0 && b == ']' && s.wrapped:
			return nil
		case depth == 0 && b == '{':
			object, depth, quoted, escaped, manyLines = append(object[:0], b), 1, false, false, false
		case depth == 0:
		case b == '\n' && (quoted || !manyLines && s.eventFollows()):
			s.salvage(object)
			depth = 0
		case len(object) > maxEventBytes:
			return fmt.Errorf("line %d: an event is above %d MiB", s.line, maxEventBytes>>20)
		default:
			object, manyLines = append(object, b), manyLines || b == '\n'
			switch {
			case escaped:
				escaped = false
			case quoted:
				quoted, escaped = b != '"', b == '\\'
			case b == '"':
				quoted = true
			case b == '{':
				depth++
			case b == '}':
				if depth--; depth == 0 && !s.onEvent(object) {
					s.salvage(object)
				}
			}
		}
		if b == '\n' {
			s.line++
		}
	}
}

func (s *scanner) eventFollows() bool {
	next, _ := s.in.Peek(1)
	return len(next) == 1 && (next[0] == '{' || next[0] == '[')
}

// salvage counts a damaged event, and takes the first event of a run that was appended to it.
func (s *scanner) salvage(fragment []byte) {
	if s.damaged++; s.damaged == 1 {
		s.firstDamaged = s.line
	}
	if bracket := bytes.LastIndexByte(fragment, '['); bracket >= 0 {
		if event := bytes.Trim(fragment[bracket+1:], " \t\r\n,"); bytes.HasPrefix(event, []byte("{")) && json.Valid(event) {
			s.onRun()
			s.onEvent(event)
		}
	}
}
