// Package secret recognises credentials in settings, and hides them in text.
package secret

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Prefix starts the variables that stand in for literal secrets in resolved.yaml.
const Prefix = "PERFRUN_SECRET_"

var (
	camelHump  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separators = regexp.MustCompile(`[^a-z0-9]+`)
	credential = regexp.MustCompile(`(password|passwd|passphrase|secret|token|credentials?|apikey)(_|$)` +
		`|(^|_)(pass|pw|auth|authorization|jwt|pat)$|_pwd$|(api|access|private|license|signing|account|client|tls|ssl|auth|encryption)_key$` +
		`|jaas_config$|auth(entication)?_param(eter)?s$`)
	// aboutCredential ends the name of a setting that concerns a credential without holding it.
	aboutCredential = regexp.MustCompile(`_(file|path|dir|location|url|uri|endpoint|enabled?|required|type|name|id|class|provider|` +
		`ms|seconds|secs|ttl|timeout|interval|size|length|count|limit|rate|claim|alg|algorithm|mode|policy|stdin)$`)
)

// Named reports whether a variable, flag or setting of this name holds a credential.
func Named(name string) bool {
	if strings.HasPrefix(name, Prefix) {
		return !strings.HasSuffix(name, "_FILE")
	}
	words := separators.ReplaceAllString(strings.ToLower(camelHump.ReplaceAllString(name, "${1}_$2")), "_")
	return credential.MatchString(words) && !aboutCredential.MatchString(words)
}

// Switch reports whether value only turns something on or off, as in ALLOW_EMPTY_PASSWORD=yes.
func Switch(value string) bool {
	return slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"}, strings.ToLower(value))
}

// Span is a stretch of text, from Start up to End.
type Span struct{ Start, End int }

var (
	userInfo   = regexp.MustCompile(`://([^\s/]*?)@[^\s/@,]*(?:[\s/,]|$)`)
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*(?:PRIVATE KEY|NKEY SEED)-+.*?(?:-----END [A-Z ]*-+|$)`)
	assignment = regexp.MustCompile(`(?:^|[\s"'])(--?[A-Za-z][\w.-]*) +|([A-Za-z][\w.-]*)["']?[ \t]*[=:][ \t]*`)
	assigned   = regexp.MustCompile(`^(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"',;&}]+))`)
)

// Find locates the credentials that text shows by their form: in a URL, as a
// private key, or as the value of a name such as password.
func Find(text string) []Span {
	var spans []Span
	for _, at := range userInfo.FindAllStringSubmatchIndex(text, -1) {
		// With no colon, it is a token.
		spans = append(spans, Span{at[2] + strings.IndexByte(text[at[2]:at[3]], ':') + 1, at[3]})
	}
	for _, at := range privateKey.FindAllStringIndex(text, -1) {
		spans = append(spans, Span{at[0], at[1]})
	}
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name := firstGroup(at)
		before := text[:name.Start]
		if !Named(text[name.Start:name.End]) || strings.HasSuffix(before, "/") || strings.HasSuffix(before, "@") {
			continue // auth:8080 in a URL is a host
		}
		if match := assigned.FindStringSubmatchIndex(text[at[1]:]); match != nil {
			value := firstGroup(match)
			value = Span{at[1] + value.Start, at[1] + value.End}
			if found := text[value.Start:value.End]; !Switch(found) && !strings.ContainsAny(found[:1], "$/{[-") {
				spans = append(spans, value)
			}
		}
	}
	return slices.DeleteFunc(spans, func(s Span) bool { return s.Start == s.End })
}

func firstGroup(match []int) Span {
	for match = match[2:]; match[0] < 0; {
		match = match[2:]
	}
	return Span{match[0], match[1]}
}

// Join sorts spans and unites those that overlap.
func Join(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	var joined []Span
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.Start < joined[last].End {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// ReplaceLogins replaces the user and password of each URL in text, with the @ after them.
func ReplaceLogins(text, with string) string {
	for _, at := range slices.Backward(userInfo.FindAllStringSubmatchIndex(text, -1)) {
		text = text[:at[2]] + with + text[at[3]+1:]
	}
	return text
}

// Strip returns text without the credentials that Find sees, and without the user of any URL.
func Strip(text string) string {
	text = ReplaceLogins(text, "")
	for _, span := range slices.Backward(Join(Find(text))) {
		text = text[:span.Start] + Hidden + text[span.End:]
	}
	return text
}

// Store reports whether a file's name says that it holds keys or passwords.
func Store(file string) bool {
	name := strings.ToLower(path.Base(file))
	return Named(name) || slices.Contains([]string{".key", ".p12", ".pfx", ".jks", ".keystore", ".keytab", ".creds", ".nk"}, path.Ext(name))
}
