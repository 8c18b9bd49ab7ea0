package loader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// maxMistakes is where the slow search for what was meant stops.
const maxMistakes = 300

// findings collects mistakes and warnings, and places each where its setting was written.
type findings struct {
	origins  map[string]tree.Origin // of settings that were given; "" is the scenario itself
	failed   map[string]bool        // settings that could not be read, and so have no value to check
	mistakes []Finding
	warnings []Finding
}

var _ scenario.Checker = (*findings)(nil)

func (f *findings) mistake(at tree.Origin, format string, args ...any) {
	f.mistakes = append(f.mistakes, Finding{At: at, Text: fmt.Sprintf(format, args...)})
}

// parse reads YAML, and reports its mistakes.
func (f *findings) parse(data []byte, at tree.Origin) *tree.Node {
	node, mistakes := tree.Parse(data, at)
	for _, m := range mistakes {
		f.mistake(m.At, "%s", m.Text)
	}
	return node
}

func (f *findings) tooManyMistakes() bool { return len(f.mistakes) >= maxMistakes }

// unreadable reports a setting whose value is unknown, which silences later checks of it.
func (f *findings) unreadable(at tree.Origin, path, format string, args ...any) {
	f.failed[path] = true
	f.mistakes = append(f.mistakes, Finding{at, path, fmt.Sprintf(format, args...)})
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
	f.mistakes = append(f.mistakes, Finding{f.origin(blamed), blamed, fmt.Sprintf(format, args...)})
}

func (f *findings) Warn(path, format string, args ...any) {
	f.warnAt(f.origin(path), path, format, args...)
}

func (f *findings) warnAt(at tree.Origin, path, format string, args ...any) {
	f.warnings = append(f.warnings, Finding{at, path, fmt.Sprintf(format, args...)})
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
	slices.SortStableFunc(f.mistakes, func(a, b Finding) int {
		return cmp.Or(a.At.Layer-b.At.Layer, strings.Compare(a.At.File, b.At.File), a.At.Line-b.At.Line)
	})
	return &Mistakes{List: masked(f.mistakes, masker), Incomplete: f.tooManyMistakes()}
}

func childPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func itemPath(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func parentPath(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }
