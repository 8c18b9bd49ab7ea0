package page

import (
	"strings"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

var colors = map[Tone]termtext.Color{Good: termtext.Green, Bad: termtext.Red, Warn: termtext.Yellow, Muted: termtext.Dim}

// Terminal writes the tables, notes, headings and paragraphs of blocks as plain text.
func Terminal(color bool, blocks ...Block) string { return TerminalWithin(0, color, blocks...) }

// TerminalWithin is Terminal with tables that fit in width columns where they can. A width of 0 sets no bound.
func TerminalWithin(width int, color bool, blocks ...Block) string {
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
			text = b.terminal(paint, width)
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
