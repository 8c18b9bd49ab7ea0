// Package jfc reads, checks and writes JFR configurations and async-profiler's options.
package jfc

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/perfrun/perfrun/jfr"
)

// The JDK's own files have about 40 KB and 5 levels.
const (
	maxSize  = 4 << 20
	maxDepth = 64
)

// Shipped returns the shipped configuration of that file name, such as pulsar.jfc.
func Shipped(name string) ([]byte, bool) {
	content, err := fs.ReadFile(jfr.Configurations(), name)
	return content, err == nil
}

// ShippedNames lists the shipped configurations, sorted.
func ShippedNames() []string {
	names, _ := fs.Glob(jfr.Configurations(), "*.jfc") // fails only on a bad pattern
	return names
}

// Settings holds values by EVENT#SETTING.
type Settings map[string]string

// Enabled lists the events that are turned on, sorted.
func (s Settings) Enabled() []string {
	var events []string
	for key, value := range s {
		if event, ok := strings.CutSuffix(key, "#enabled"); ok && value == "true" {
			events = append(events, event)
		}
	}
	slices.Sort(events)
	return events
}

// File writes the settings as a .jfc file that names each event once.
func (s Settings) File(label string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%s<configuration version=\"2.0\" label=\"%s\" provider=\"perfrun\">\n", xml.Header, escape(label))
	open := ""
	for _, key := range slices.Sorted(maps.Keys(s)) {
		event, setting, _ := strings.Cut(key, "#")
		if event != open {
			if open != "" {
				out.WriteString("  </event>\n")
			}
			fmt.Fprintf(&out, "  <event name=\"%s\">\n", escape(event))
			open = event
		}
		fmt.Fprintf(&out, "    <setting name=\"%s\">%s</setting>\n", escape(setting), escape(s[key]))
	}
	if open != "" {
		out.WriteString("  </event>\n")
	}
	out.WriteString("</configuration>\n")
	return out.Bytes()
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder does not fail
	return out.String()
}

// Error is a mistake in a .jfc file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Check finds what the JDK would refuse in a .jfc file, and the nonsense values
// that it would accept. Its error is an *Error.
func Check(content []byte) error {
	_, err := parse(content, true)
	return err
}

// Parse reads a file's settings as a JVM does: of two values the last one wins.
// It leaves the values unchecked, since a newer JDK may know more forms.
func Parse(content []byte) (Settings, error) { return parse(content, false) }

func parse(content []byte, checkValues bool) (Settings, error) {
	if len(content) > maxSize {
		return nil, &Error{1, fmt.Sprintf("a .jfc file may have at most %d MiB", maxSize>>20)}
	}
	p := parser{settings: Settings{}, checkValues: checkValues}
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = latin1
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		var syntax *xml.SyntaxError
		switch {
		case errors.Is(err, io.EOF) && p.rooted:
			return p.settings, nil
		case errors.Is(err, io.EOF):
			return nil, &Error{1, `no <configuration version="2.0" label="..."> element`}
		case errors.As(err, &syntax):
			return nil, &Error{syntax.Line, "not well-formed XML: " + syntax.Msg}
		case err == nil:
			err = p.take(token)
		}
		if err != nil {
			return nil, &Error{line, err.Error()}
		}
	}
}

func latin1(charset string, input io.Reader) (io.Reader, error) {
	if !strings.EqualFold(charset, "ISO-8859-1") && !strings.EqualFold(charset, "US-ASCII") {
		return nil, errors.New("save the file as UTF-8")
	}
	return charmap.ISO8859_1.NewDecoder().Reader(input), nil
}
