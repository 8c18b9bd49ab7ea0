package tree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"gopkg.in/yaml.v3"
)

var noBreakAfterKey = regexp.MustCompile(`^[ -]*[\w./-]+:\x{a0}`)

// toUTF8 undoes what editors do to a file: another Unicode encoding, a byte order mark, CR line ends.
func toUTF8(data []byte) (text []byte, line int, problem string) {
	if wide := wideEncoding(data); wide != nil {
		data, _ = wide.NewDecoder().Bytes(data) // these decoders replace what is invalid, and never fail
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimSuffix(data, []byte{0x1a}) // the end mark of DOS tools
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	text = make([]byte, 0, len(data))
	for row := range bytes.Lines(data) {
		line++
		switch trimmed := bytes.TrimSpace(row); {
		case !utf8.Valid(row) && bytes.HasPrefix(trimmed, []byte("#")):
			row = bytes.ToValidUTF8(row, []byte("?"))
		case !utf8.Valid(row):
			return nil, line, "this line is not UTF-8; save the file as UTF-8"
		case bytes.ContainsFunc(row, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }):
			return nil, line, "this line has a control character; is the file YAML text?"
		case bytes.HasPrefix(bytes.TrimLeft(row, " "), []byte("\u00a0")):
			return nil, line, "this line is indented with no-break spaces, as text copied from a web page is; use plain spaces"
		case noBreakAfterKey.Match(row):
			return nil, line, "a no-break space follows the colon, as in text copied from a web page; use a plain space"
		}
		text = append(text, row...)
	}
	return text, 0, ""
}

// wideEncoding follows the YAML specification: a byte order mark, or the zeros around a first ASCII character.
// The libraries detect only UTF-16, and only by its mark.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	little := data[0] == 0xff && data[1] == 0xfe || data[0] != 0 && data[1] == 0
	switch {
	case data[0] == 0 && data[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case little && len(data) >= 4 && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case little:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xfe && data[1] == 0xff || data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

var syntaxPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// explainSyntax finds the line of a syntax error, and its likely cause.
func explainSyntax(data []byte, err error) (int, string) {
	text, line := err.Error(), 1
	if match := syntaxPrefix.FindStringSubmatch(text); match != nil {
		text = text[len(match[0]):]
		line, _ = strconv.Atoi(match[1])
	}
	rows := bytes.SplitAfter(data, []byte("\n"))
	line = min(max(line, 1), len(rows))
	if len(data) <= 256<<10 { // the search parses the file again and again
		line = firstBrokenLine(rows, line, err)
	}
	row := string(rows[line-1])
	switch {
	case strings.Contains(text, "unknown anchor"):
		// The name is left out: it may be a password.
		text = "an alias with no anchor before it; a value that starts with * needs quotes"
	case strings.HasPrefix(row, "```"):
		text = "remove the ``` lines of the Markdown code block"
	case strings.HasPrefix(strings.TrimLeft(row, " "), "\t"):
		text = "this line is indented with a tab; use spaces"
	case strings.Contains(text, "expected ','") && strings.Contains(row, "${"):
		text += `; inside [ ] or { }, a variable needs quotes: "${NAME}"`
	case strings.Contains(row, " {{"):
		text += `; a value that starts with {{ needs quotes: "{{host}}"`
	case strings.Contains(text, "mapping values"):
		text += `; check the indentation, and put quotes around a value that contains ": "`
	case strings.Contains(text, "expected key"):
		text += "; check the indentation"
	}
	return line, "not valid YAML: " + text
}

// firstBrokenLine corrects the library's line, which is often the start of the
// enclosing block: it finds the shortest start of the file with the same error.
func firstBrokenLine(rows [][]byte, low int, want error) int {
	return low + sort.Search(len(rows)-low, func(i int) bool {
		err := syntaxOf(bytes.Join(rows[:low+i], nil))
		return err != nil && err.Error() == want.Error()
	})
}

func syntaxOf(data []byte) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
