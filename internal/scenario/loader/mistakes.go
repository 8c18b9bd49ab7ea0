package loader

import (
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

const (
	maxMistakesShown = 50
	maxFindingLength = 1000
)

// Finding is a mistake in a scenario, or a warning about one. Load returns it with its secrets masked.
type Finding struct {
	At   tree.Origin
	Path string // of the setting; empty if the finding is about a file or a key, which Text then names
	Text string
}

// String is one line. A long one loses its middle, which is a quoted value, and keeps the advice at its end.
func (f Finding) String() string {
	text := f.Text
	if f.Path != "" {
		text = f.Path + ": " + text
	}
	if text = f.At.String() + ": " + text; len(text) > maxFindingLength {
		text = text[:maxFindingLength/2] + " ... " + text[len(text)-maxFindingLength/2:]
	}
	return termtext.Line(text)
}

// Mistakes is the error for a scenario that cannot be loaded.
type Mistakes struct {
	List       []Finding // in the order of layers and lines
	Incomplete bool      // there were so many that the search stopped
}

// Lines gives a line for each mistake, up to a limit.
func (m *Mistakes) Lines() (lines []string) {
	for i, mistake := range m.List {
		if i == maxMistakesShown {
			return append(lines, "and more")
		}
		lines = append(lines, mistake.String())
	}
	return lines
}

func (m *Mistakes) Error() string {
	if len(m.List) == 1 {
		return m.List[0].String()
	}
	count := strconv.Itoa(len(m.List))
	if m.Incomplete {
		count = "at least " + count
	}
	return count + " mistakes in the scenario:\n  " + strings.Join(m.Lines(), "\n  ")
}

// masked returns the findings without secrets, and without those that only repeat another from a different layer.
func masked(findings []Finding, masker *secret.Masker) (list []Finding) {
	seen := map[Finding]bool{}
	for _, f := range findings {
		key := Finding{At: tree.Origin{File: f.At.File, Line: f.At.Line}, Path: f.Path, Text: f.Text}
		if seen[key] {
			continue
		}
		seen[key] = true
		for _, text := range []*string{&f.At.File, &f.At.Dir, &f.At.Flag, &f.Path, &f.Text} {
			*text = masker.Mask(*text)
		}
		list = append(list, f)
	}
	return list
}
