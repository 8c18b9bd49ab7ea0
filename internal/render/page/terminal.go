package page

import (
	"strings"
	"unicode/utf8"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

var colors = map[Tone]termtext.Color{Good: termtext.Green, Bad: termtext.Red, Warn: termtext.Yellow, Muted: termtext.Dim}

// Terminal writes the tables, notes, headings and paragraphs of blocks as plain text.
func Terminal(color bool, blocks ...Block) string {
	paint := termtext.Painter(color)
	var out strings.Builder
	joined := true // to what came before, without an empty line
	for _, block := range shown(blocks) {
		var text string
		switch b := block.(type) {
		case Text:
			text = termtext.Line(string(b))
		case Heading:
			text = paint.In(termtext.Bold, termtext.Line(string(b)))
		case Note:
			text = strings.TrimSpace(paint.In(colors[b.Tone], termtext.Line(b.Title)) + " " + termtext.Line(b.Text))
			for _, inner := range shown(b.Blocks) {
				text += "\n  " + strings.ReplaceAll(strings.TrimSpace(Terminal(color, inner)), "\n", "\n  ")
			}
		case Listing:
			text = strings.Join(termtext.Lines(b.Lines...), "\n")
		case Table:
			text = b.terminal(paint)
		default:
			continue
		}
		if !joined {
			out.WriteString("\n")
		}
		out.WriteString(text + "\n")
		_, joined = block.(Heading)
	}
	return out.String()
}

func (t Table) terminal(paint termtext.Painter) string {
	header := make([]Cell, len(t.Columns))
	for i, column := range t.Columns {
		header[i] = Cell{Text: column, Tone: Muted}
	}
	rows := append([][]Cell{header}, t.Rows...)
	width := func(c Cell) int { return utf8.RuneCountInString(termtext.Line(c.Text)) }
	lines := make([]string, len(rows))
	for column := range t.Columns {
		widest, numeric := 0, t.Numeric(column)
		for _, row := range rows {
			widest = max(widest, width(row[column]))
		}
		for i, row := range rows {
			cell := row[column]
			text, padding := paint.In(colors[cell.Tone], termtext.Line(cell.Text)), strings.Repeat(" ", widest-width(cell))
			if numeric {
				lines[i] += padding + text + "  "
			} else {
				lines[i] += text + padding + "  "
			}
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}
