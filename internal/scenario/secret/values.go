package secret

import (
	"regexp"
	"strings"
)

const (
	name  = `[A-Za-z][\w.-]*`
	value = `(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"',;&}]+))`
)

var (
	assignment = regexp.MustCompile(`(?:^|[\s"'])(--?` + name + `) +|(` + name + `)["']?[ \t]*[=:][ \t]*`)
	assigned   = regexp.MustCompile(`^(?:(?i:Bearer|Basic|Token) +)?` + value)
	scheme     = regexp.MustCompile(`^(?i:Bearer|Basic|Token) +`)

	// pairs are the other ways to give a name a value. In each, the first group is the name.
	pairs = []*regexp.Regexp{
		regexp.MustCompile(`<(?:\w+:)?(` + name + `)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<]*?))\s*</`),
		regexp.MustCompile(`<name>(` + name + `)</name>\s*<value>([^<]*)<`),
		regexp.MustCompile(`\b(?:name|key)["']?[ \t]*[=:][ \t]*["']?(` + name + `)["']?,?\s+["']?value["']?[ \t]*[=:][ \t]*` + value),
		regexp.MustCompile(`\b(?:name|key)=["'](` + name + `)["']>([^<]*)</`),
		regexp.MustCompile(`(?m)^[ \t]*(` + name + `)[ \t]+(?:"([^"\n]*)"|([^\s=:]\S*))[ \t]*\r?$`),
	}

	// setting is a line that starts with a name. Its value may have spaces, or stand on the lines below.
	setting = regexp.MustCompile(`(?m)^([ \t-]*)["']?(` + name + `)["']?([ \t]*[=:][ \t]*)([^\r\n]*)`)
	// afterValue starts what else the line holds: a comment, a flag or another setting.
	afterValue = regexp.MustCompile(`\s#|\s+--?[A-Za-z]|[\s,;&]+` + name + `[=:]|[\s,;]*$`)
	blockStart = regexp.MustCompile(`^(?:[|>][+-]?)?$`)
	nested     = regexp.MustCompile(`^(?:["']?` + name + `["']?[ \t]*[=:](?:\s|$)|#)`)
)

// namedValues locates the values of names such as password.
func namedValues(text string) (spans []Span) {
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name := firstGroup(at)
		before := text[:name.Start]
		if !Named(name.of(text)) || strings.HasSuffix(before, "/") || strings.HasSuffix(before, "@") {
			continue // auth:8080 in a URL is a host
		}
		spans = append(spans, firstValue(text, at[1])...)
	}
	for _, pair := range pairs {
		for _, at := range pair.FindAllStringSubmatchIndex(text, -1) {
			if Named(text[at[2]:at[3]]) {
				spans = append(spans, firstGroup(at[2:]))
			}
		}
	}
	for _, at := range setting.FindAllStringSubmatchIndex(text, -1) {
		indent, name, sign, rest := at[3]-at[2], text[at[4]:at[5]], text[at[6]:at[7]], Span{at[8], at[9]}
		rest.End = rest.Start + afterValue.FindStringIndex(rest.of(text))[0]
		command := sign == "=" && name == strings.ToUpper(name) && !strings.Contains(text, "\n") // PASSWORD=x ./server
		switch value := rest.of(text); {
		case !Named(name) || command || sign == ":" && value != "" || strings.HasSuffix(text[:at[4]], "-"):
		case blockStart.MatchString(value):
			spans = append(spans, linesBelow(text, at[1], indent)...)
		case !strings.ContainsAny(value[:1], `"'`) && !scheme.MatchString(text[rest.Start:]):
			spans = append(spans, rest)
		}
	}
	return spans
}

// firstValue locates the word or quoted text at from, without a scheme such as Bearer.
func firstValue(text string, from int) []Span {
	match := assigned.FindStringSubmatchIndex(text[from:])
	if match == nil || blockStart.MatchString(text[from:from+match[1]]) {
		return nil
	}
	at := firstGroup(match)
	found := Span{from + at.Start, from + at.End}
	found.Start += len(scheme.FindString(found.of(text)))
	return []Span{found}
}

// linesBelow locates the text of the lines after from that are indented further, unless they hold settings of their own.
func linesBelow(text string, from, indent int) (spans []Span) {
	for line := range strings.Lines(text[from:]) {
		start := from + len(line) - len(strings.TrimLeft(line, " \t"))
		content := strings.TrimSpace(line)
		switch {
		case content == "":
		case start-from <= indent || nested.MatchString(content):
			return spans
		case strings.ContainsAny(content[:1], `"'`):
			spans = append(spans, firstValue(text, start)...)
		default:
			spans = append(spans, Span{start, start + len(content)})
		}
		from += len(line)
	}
	return spans
}
