package page

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

func widthOf(text string) int { return utf8.RuneCountInString(termtext.Line(text)) }

func (t Table) withHeader() [][]Cell {
	header := make([]Cell, len(t.Columns))
	for i, column := range t.Columns {
		header[i] = Cell{Text: column, Tone: Muted}
	}
	return append([][]Cell{header}, t.Rows...)
}

// layout gives the widths of the columns and the gap between them. To fit in limit, it narrows
// the gap or, if that is not enough, wraps the widest columns of text. It never breaks a word or a figure.
func (t Table) layout(limit int) (widths []int, gap int, fits bool) {
	full, least := make([]int, len(t.Columns)), make([]int, len(t.Columns))
	for column := range t.Columns {
		numeric := t.Numeric(column)
		for _, row := range t.withHeader() {
			full[column] = max(full[column], widthOf(row[column].Text))
			for word := range strings.SplitSeq(termtext.Line(row[column].Text), " ") {
				least[column] = max(least[column], widthOf(word))
			}
		}
		if numeric {
			least[column] = full[column]
		}
	}
	total := 0
	for _, width := range full {
		total += width
	}
	for _, gap := range []int{2, 1} {
		if limit == 0 || total+gap*(len(full)-1) <= limit {
			return full, gap, true
		}
	}
	for _, gap := range []int{2, 1} {
		widths = slices.Clone(full)
		excess := total + gap*(len(full)-1) - limit
		for ; excess > 0; excess-- {
			widest := -1
			for i, width := range widths {
				if width > least[i] && (widest < 0 || width > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				break
			}
			widths[widest]--
		}
		if excess == 0 {
			return widths, gap, true
		}
	}
	return full, 2, false
}

func (t Table) terminal(paint termtext.Painter, limit int) string {
	widths, gap, fits := t.layout(limit)
	numeric := make([]bool, len(widths))
	for column := range numeric {
		numeric[column] = t.Numeric(column)
	}
	if !fits && !slices.Contains(numeric, true) {
		return t.stacked(paint, limit)
	}
	var lines []string
	for _, row := range t.withHeader() {
		parts, height := make([][]string, len(widths)), 0
		for column, width := range widths {
			parts[column] = termtext.Wrap(termtext.Line(row[column].Text), width)
			height = max(height, len(parts[column]))
		}
		for n := range height {
			var cells []string
			for column, width := range widths {
				var part string
				if n < len(parts[column]) {
					part = parts[column][n]
				}
				text, padding := paint.In(colors[row[column].Tone], part), strings.Repeat(" ", max(0, width-widthOf(part)))
				if numeric[column] {
					text, padding = padding, text
				}
				cells = append(cells, text+padding)
			}
			lines = append(lines, strings.TrimRight(strings.Join(cells, strings.Repeat(" ", gap)), " "))
		}
	}
	return strings.Join(lines, "\n")
}

// stacked writes each row as its first cell, with the others on lines below it.
func (t Table) stacked(paint termtext.Painter, limit int) string {
	indent := 0
	for _, column := range t.Columns[1:] {
		indent = max(indent, widthOf(column)+4)
	}
	lines := []string{paint.In(termtext.Dim, termtext.Line(t.Columns[0]))}
	for _, row := range t.Rows {
		lines = append(lines, termtext.Line(row[0].Text))
		for i, cell := range row[1:] {
			label := "  " + termtext.Line(t.Columns[i+1])
			for _, part := range termtext.Wrap(termtext.Line(cell.Text), limit-indent) {
				if part != "" {
					lines = append(lines, paint.In(termtext.Dim, label)+strings.Repeat(" ", indent-widthOf(label))+paint.In(colors[cell.Tone], part))
					label = ""
				}
			}
		}
	}
	return strings.Join(lines, "\n")
}
