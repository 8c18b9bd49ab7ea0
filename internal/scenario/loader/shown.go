package loader

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

var variableOrEscape = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}`)

// Shown is the value of the setting at a path such as components.broker.command[1], with
// its secrets masked. Unlike Mask it goes by the place too, and so hides short secrets.
func (l *Loaded) Shown(at, value string) string {
	if w := l.loader.written[at]; w != nil && w.value.String() == value {
		concealed := l.loader.conceal(w, func(string) string { return secret.Hidden })
		value = variableOrEscape.ReplaceAllStringFunc(concealed, func(match string) string {
			if match == "$${" {
				return "${"
			}
			return secret.Hidden
		})
	}
	return l.Mask(value)
}

// ShownFile is the content of one of a component's files as PublicContent gives it.
func (l *Loaded) ShownFile(component, path string) (content string, secrets bool) {
	at, file := childPath("components."+component+".files", path), l.Scenario.Components[component].Files[path]
	if file.From != "" {
		return l.PublicContent(file.Content, file.From, path)
	}
	if content = l.Shown(childPath(at, "content"), file.Content); secret.Store(path) {
		return "", true
	}
	return content, content != file.Content
}

// PublicContent is what may be hashed of a file that goes by these names: nothing
// of a key store, and of any other file what is left once its secrets are masked.
func (l *Loaded) PublicContent(content string, names ...string) (public string, secrets bool) {
	if slices.ContainsFunc(names, secret.Store) {
		return "", true
	}
	public = content
	if len(content) <= tree.MaxBytes && utf8.ValidString(content) && !strings.Contains(content, "\x00") {
		public = secret.Strip(l.Mask(content))
	}
	return public, public != content
}
