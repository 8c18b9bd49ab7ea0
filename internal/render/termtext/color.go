package termtext

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Color is a terminal's code for a way to show text.
type Color string

// The colours.
const (
	Red    Color = "1;31"
	Green  Color = "1;32"
	Yellow Color = "1;33"
	Bold   Color = "1"
	Dim    Color = "2"
)

// Painter colours text if it is true.
type Painter bool

// In returns text in a colour.
func (p Painter) In(color Color, text string) string {
	if !p || color == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

// WantsColor reports whether w is a terminal whose user has not turned colour off.
func WantsColor(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Width is the number of columns of w, or 0 if it is no terminal.
func Width(w io.Writer) (columns int) {
	if file, ok := w.(*os.File); ok {
		columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return columns
}
