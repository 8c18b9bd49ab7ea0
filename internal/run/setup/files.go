package setup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Survey lists the paths that Record needs the engine to look for: the component's files and the folders above them.
func Survey(c *scenario.Component) []string {
	paths := map[string]bool{}
	for name := range c.Files {
		for ; len(name) > 1; name = path.Dir(name) {
			paths[name] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

func digest(content string, secrets bool) result.Digest {
	if secrets && content == "" {
		return result.Digest{Secret: true}
	}
	return result.Digest{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Secret: secrets}
}

var library = regexp.MustCompile(`\.(?:jar|war|nar|class|so(?:\.\d+)*)$`)

func (r Recorder) copiedFiles(t *observe.Target) (files []result.CopiedFile) {
	var existed map[string]bool
	if surveyor, ok := t.Instance.(engine.Surveyor); ok {
		existed = surveyor.Existed()
	}
	named := namedPaths(t)
	for _, name := range slices.Sorted(maps.Keys(t.Component.Files)) {
		given := t.Component.Files[name]
		file := result.CopiedFile{Path: r.Loaded.Mask(name), Digest: digest(r.Loaded.ShownFile(t.Spec.Component, name)), Executable: given.Executable}
		if there, known := existed[name]; there {
			file.Effect = result.Replaced
		} else if known {
			program := native(given.Content) && !named["/"+path.Base(name)] // which PATH may find
			file.Effect, file.Stray = result.Added, library.MatchString(name) || program
			// A folder that was there counts for nothing: with lib/* on the class path, a misspelt jar loses to the original.
			for place := name; len(place) > 1 && !existed[place]; place = path.Dir(place) {
				file.Stray = file.Stray && !named[place]
			}
		}
		files = append(files, file)
	}
	return files
}

// namedPaths are the paths in the component's command, variables and scripts, each made absolute.
func namedPaths(t *observe.Target) map[string]bool {
	c := t.Component
	texts := slices.Concat(c.Entrypoint, c.Command, c.Client, slices.Collect(maps.Values(c.Env)), t.Image.Entrypoint, t.Image.Cmd)
	if c.Ready != nil {
		texts = append(texts, c.Ready.Command...)
	}
	for _, file := range c.Files {
		if file.From == "" || strings.HasPrefix(file.Content, "#!") {
			texts = append(texts, file.Content)
		}
	}
	named := map[string]bool{}
	for _, text := range texts {
		for _, piece := range pieces(scenario.Placeholder.ReplaceAllString(text, "")) {
			named[path.Clean("/"+strings.TrimSuffix(piece, "*"))] = true
		}
	}
	return named
}

// native reports whether content starts as a compiled program does, on Linux or macOS.
func native(content string) bool {
	return strings.HasPrefix(content, "\x7fELF") || strings.HasPrefix(content, "\xcf\xfa\xed\xfe")
}

// announce says what became of the files, one by one if they are few.
func (r Recorder) announce(component string, files []result.CopiedFile) {
	const few = 5
	var stray []string
	counts := map[string]int{}
	for _, file := range files {
		if counts[file.Effect]++; file.Effect != "" && len(files) <= few {
			r.Say(fmt.Sprintf("%s: %s %s", component, file.Effect, file.Path))
		}
		if file.Stray {
			stray = append(stray, file.Path)
		}
	}
	if len(files) > few && counts[""] < len(files) {
		r.Say(fmt.Sprintf("%s: of %d files, replaced %d and added %d", component, len(files), counts[result.Replaced], counts[result.Added]))
	}
	if len(stray) > 0 {
		r.Warn(result.Warning{Kind: result.KindStrayFile, Component: component, Message: result.StrayText(component, stray)})
	}
}
