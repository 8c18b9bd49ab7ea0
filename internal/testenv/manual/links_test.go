// Package manual holds the tests of the repository's Markdown pages.
package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`(?m)\]\(([^)\s]+)[^)\n]*\)|^\[[^\]]+\]: +(\S+)`)
	heading     = regexp.MustCompile(`(?m)^#{1,6} +(.+?) *$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

	// Reports of runs are Markdown too, and link to files that need not be kept.
	notManual = []string{".git", "testdata", "perfrun-results", "dist", "target"}
)

func TestEveryLinkResolves(t *testing.T) {
	checked, broken := checkLinks(t, os.DirFS("../../.."))
	if checked == 0 {
		t.Error("found no link to check")
	}
	for _, problem := range broken {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	_, broken := checkLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#the-runjson-file) [b](docs/a.md#twice-1) [c](https://example.com/x) `[d](code.md)`\n" +
			"![e](gone.png) [f](docs/a.md#comment) [g](#here)\n\n[h]: docs/b.md\n")},
		"docs/a.md": {Data: []byte("# The `run.json` file\n## Twice\n## Twice\n```sh\n# comment\n```\n[up](../README.md) [own](#twice)\n")},
	})
	want := []string{"README.md: gone.png", "README.md: docs/a.md#comment", "README.md: #here", "README.md: docs/b.md"}
	if !slices.EqualFunc(broken, want, strings.HasPrefix) {
		t.Errorf("got %q, want %q", broken, want)
	}
}

func checkLinks(t *testing.T, files fs.FS) (checked int, broken []string) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(page string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(notManual, entry.Name()):
			return fs.SkipDir
		case path.Ext(page) != ".md":
			return nil
		}
		text, err := prose(files, page)
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
			checked++
			if err := resolve(files, page, match[1]+match[2]); err != nil {
				broken = append(broken, fmt.Sprintf("%s: %s: %v", page, match[1]+match[2], err))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return checked, broken
}

func prose(files fs.FS, page string) (string, error) {
	text, err := fs.ReadFile(files, page)
	return fenced.ReplaceAllString(string(text), ""), err
}

func resolve(files fs.FS, page, address string) error {
	target, err := url.Parse(address)
	if err != nil || target.IsAbs() {
		return err
	}
	if target.Path != "" {
		page = path.Join(path.Dir(page), target.Path)
	}
	if _, err := fs.Stat(files, page); err != nil || target.Fragment == "" || path.Ext(page) != ".md" {
		return err
	}
	text, err := prose(files, page)
	if known := anchors(text); err == nil && !slices.Contains(known, target.Fragment) {
		return fmt.Errorf("no such heading; there are %s", strings.Join(known, ", "))
	}
	return err
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}
