package loader

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// written is how a value was given, which decides how it may be written down.
type written struct {
	value template
	at    tree.Origin
	spans []secret.Span // the parts that are secret by their place or form
}

// public reports whether the value is printed in perfrun's own files, and so is no secret.
func (w *written) public() bool { return w.at.Shipped && len(w.value.variables()) == 0 }

// maxSecrets bounds the cost of masking each line of a log.
const maxSecrets = 5000

// secrets are the credentials that a scenario holds.
type secrets struct {
	masker    secret.Masker
	variables map[string]string // by secret, the variable that holds it or will
	homes     map[string]string // by secret, the setting that made it one
	taken     map[string]bool   // names of variables
	count     int
	files     []string // paths of settings whose files are secret as a whole
}

func (s *secrets) add(value, variable string) {
	if s.count++; s.count <= maxSecrets {
		s.masker.Add(value)
	}
	if variable != "" && s.variables[value] == "" {
		s.variables[value] = variable
	}
}

func (s *secrets) addAt(value, path string) {
	s.add(value, "")
	if s.homes[value] == "" || strings.HasPrefix(path, "workload.") && strings.Contains(path, ".auth.") {
		s.homes[value] = path
	}
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// newVariable names a variable after a setting.
func (s *secrets) newVariable(path, suffix string) string {
	base := secret.Prefix + strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(path), "_"), "_")
	if suffix == "" && !secret.Named(base) {
		suffix = "_VALUE"
	}
	name := base + suffix
	for n := 2; s.taken[name]; n++ {
		name = fmt.Sprintf("%s_%d%s", base, n, suffix)
	}
	s.taken[name] = true
	return name
}

// noteText looks for secrets in the text at path.
func (l *loader) noteText(path string, isSecret bool) {
	w := l.written[path]
	switch {
	case isSecret:
		l.markSecret(path)
	case w.public() || path == "description" || strings.HasSuffix(path, ".ready.log") || strings.HasSuffix(path, ".image"):
	default:
		text := w.value.String()
		for _, span := range secret.Find(text) {
			w.spans = append(w.spans, span)
			l.secrets.addAt(text[span.Start:span.End], path)
		}
	}
}

// plainHeader reports whether a setting is an HTTP header that is known to hold no credential. To mask it would hide an ordinary word everywhere.
func plainHeader(path, value string) bool {
	_, name, isHeader := strings.Cut(strings.ToLower(path), ".headers.")
	return isHeader && (secret.Switch(value) || slices.Contains([]string{"accept", "content-type", "host", "user-agent"}, name))
}

// markSecret makes the whole text at path a secret.
func (l *loader) markSecret(path string) {
	w := l.written[path]
	if w == nil || w.public() || w.value.String() == "" {
		return
	}
	text := w.value.String()
	w.spans = []secret.Span{{End: len(text)}}
	for _, p := range w.value {
		if p.variable != "" {
			l.secrets.add(p.text, p.variable)
		}
	}
	l.secrets.addAt(text, path)
	for _, span := range secret.Find(text) {
		l.secrets.add(text[span.Start:span.End], "") // the token of "Bearer TOKEN"
	}
	if len(strings.TrimSpace(text)) < secret.MinLength {
		l.Warn(path, "a secret of under %d characters cannot be masked in components' logs", secret.MinLength)
	}
}

// noteBasicLogin hides a login in the form that it has in a request, which a service may log.
func (l *loader) noteBasicLogin(w scenario.Workload) {
	if a := w.Auth; w.Driver == scenario.HTTPDriver && a != nil && a.Token == "" {
		l.secrets.add(a.Basic(), "")
	}
}

// noteInherited looks for secrets in the environment, which local components and builds inherit. Until the scenario
// is written down, it leaves out those that could be a word of it by chance, as in DB_PASSWORD=postgres.
func (l *loader) noteInherited(shortest int) {
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		value := l.env[name]
		if secret.Named(name) && !secret.Switch(value) && len(value) >= shortest {
			l.secrets.masker.Add(value)
		}
		for _, span := range secret.Find(value) {
			if span.End-span.Start >= shortest {
				l.secrets.masker.Add(value[span.Start:span.End])
			}
		}
	}
}

// noteFile looks for secrets in a file that the scenario names.
func (l *loader) noteFile(path string, file *scenario.File) {
	if path == "workload.payloadFile" {
		return
	}
	found := secret.Store(file.From) || secret.Store(strings.TrimPrefix(path, "components."))
	if len(file.Content) <= tree.MaxBytes && utf8.ValidString(file.Content) {
		for _, span := range secret.Find(file.Content) {
			l.secrets.add(file.Content[span.Start:span.End], "")
			found = true
		}
		if found && !strings.ContainsAny(strings.TrimSpace(file.Content), " \n") {
			l.secrets.add(file.Content, "") // a file that is one token
		}
	}
	if found {
		l.secrets.files = append(l.secrets.files, path)
	}
}

// conceal writes a value so that it reads back the same, with each secret as a
// variable. Hide replaces a secret that no variable holds.
func (l *loader) conceal(w *written, hide func(literal string) string) string {
	text := w.value.String()
	if w.public() {
		return escape(text)
	}
	spans := slices.Clone(w.spans)
	if len(spans) != 1 || spans[0].End-spans[0].Start < len(text) {
		for _, span := range l.secrets.masker.Spans([]byte(text)) {
			// The masker knows a short password only with the : and @ around it.
			if !slices.Contains(w.spans, secret.Span{Start: span.Start + 1, End: span.End - 1}) {
				spans = append(spans, span)
			}
		}
	}
	spans = secret.Join(spans)

	var out, plain strings.Builder
	reference := func(to string) {
		before := escape(plain.String())
		if rest, dollar := strings.CutSuffix(before, "$"); dollar && strings.HasPrefix(to, "${") {
			// $ before ${ would read as an escape.
			trimmed := strings.TrimRight(rest, "$")
			before = trimmed + "${PERFRUN_DOLLAR:-" + before[len(trimmed):] + "}"
		}
		out.WriteString(before + to)
		plain.Reset()
	}
	end := 0
	for _, p := range w.value {
		start := end
		end += len(p.text)
		for len(spans) > 0 && spans[0].End <= start {
			spans = spans[1:]
		}
		if p.variable != "" && p.text != "" && (len(spans) > 0 && spans[0].Start < end || secret.Named(p.variable) && !secret.Switch(p.text)) {
			reference("${" + p.variable + "}")
			continue
		}
		for _, span := range spans {
			if from, to := max(span.Start, start), min(span.End, end); from < to {
				plain.WriteString(text[start:from])
				reference(hide(text[from:to]))
				start = to
			}
		}
		plain.WriteString(text[start:end])
	}
	reference("")
	return out.String()
}
