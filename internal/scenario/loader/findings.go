package loader

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

const (
	maxMistakesShown = 50
	maxMistakes      = 300 // past it, the slow search for what was meant stops
)

// findings collects mistakes and warnings, and places each where its setting was written.
type findings struct {
	origins  map[string]tree.Origin // of settings that were given; "" is the scenario itself
	failed   map[string]bool        // settings that could not be read, and so have no value to check
	mistakes []tree.Mistake
	warnings []string
}

var _ scenario.Checker = (*findings)(nil)

func (f *findings) mistake(at tree.Origin, format string, args ...any) {
	f.mistakes = append(f.mistakes, tree.Mistake{At: at, Text: fmt.Sprintf(format, args...)})
}

func (f *findings) overwhelmed() bool { return len(f.mistakes) >= maxMistakes }

// unreadable reports a setting whose value is unknown, which silences later checks of it.
func (f *findings) unreadable(at tree.Origin, path, format string, args ...any) {
	f.failed[path] = true
	f.mistake(at, "%s: %s", path, fmt.Sprintf(format, args...))
}

// Refuse reports a setting that was read but cannot work.
func (f *findings) Refuse(path, format string, args ...any) {
	f.Conflict([]string{path}, format, args...)
}

// Conflict reports settings that cannot work together, at the one given last.
func (f *findings) Conflict(paths []string, format string, args ...any) {
	if slices.ContainsFunc(paths, f.Unknown) {
		return
	}
	blamed := paths[0]
	for _, path := range paths[1:] {
		if f.Given(path) && (!f.Given(blamed) || f.origins[path].Layer > f.origins[blamed].Layer) {
			blamed = path
		}
	}
	f.mistake(f.origin(blamed), "%s: %s", blamed, fmt.Sprintf(format, args...))
}

func (f *findings) Warn(path, format string, args ...any) {
	f.warnAt(f.origin(path), "%s: %s", path, fmt.Sprintf(format, args...))
}

func (f *findings) warnAt(at tree.Origin, format string, args ...any) {
	if text := printable(at.String() + ": " + fmt.Sprintf(format, args...)); !slices.Contains(f.warnings, text) {
		f.warnings = append(f.warnings, text)
	}
}

func (f *findings) Given(path string) bool {
	_, ok := f.origins[path]
	return ok
}

// Unknown reports whether path, or something that holds it, could not be read.
func (f *findings) Unknown(path string) bool {
	for ; path != ""; path = parentPath(path) {
		if f.failed[path] {
			return true
		}
	}
	return false
}

// origin is where path was written, or else the nearest setting that holds it.
func (f *findings) origin(path string) tree.Origin {
	for path != "" && !f.Given(path) {
		path = parentPath(path)
	}
	return f.origins[path]
}

func (f *findings) err(masker *secret.Masker) error {
	slices.SortStableFunc(f.mistakes, func(a, b tree.Mistake) int {
		return cmp.Or(a.At.Layer-b.At.Layer, strings.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line)
	})
	var lines []string
	seen := map[string]bool{}
	for _, mistake := range f.mistakes {
		if text := mistake.Error(); !seen[text] {
			seen[text] = true
			lines = append(lines, text)
		}
	}
	count := strconv.Itoa(len(lines))
	if f.overwhelmed() {
		count = "at least " + count
	}
	if len(lines) > maxMistakesShown {
		lines = append(lines[:maxMistakesShown], "and more")
	}
	for i, line := range lines {
		lines[i] = printable(masker.Mask(line))
	}
	if len(lines) == 1 {
		return errors.New(lines[0])
	}
	return fmt.Errorf("%s mistakes in the scenario:\n  %s", count, strings.Join(lines, "\n  "))
}

// printable keeps a message to one line of bounded length that a terminal only shows.
func printable(text string) string {
	if len(text) > 1000 {
		text = text[:500] + " ... " + text[len(text)-500:]
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func childPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func itemPath(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func parentPath(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }
