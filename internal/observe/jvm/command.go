package jvm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/observe"
)

// command is what a target starts, once the image's defaults are applied.
type command struct{ entrypoint, arguments []string }

func commandOf(t *observe.Target) command {
	c := command{t.Spec.Entrypoint, t.Spec.Command}
	if c.entrypoint == nil {
		c.entrypoint = t.Image.Entrypoint
		if c.arguments == nil {
			c.arguments = t.Image.Cmd
		}
	}
	return c
}

func (c command) words() []string { return slices.Concat(c.entrypoint, c.arguments) }

// replace puts words in place of the word at an index. Replicas share slices, so it copies.
func (c command) replace(t *observe.Target, at int, words ...string) {
	t.Spec.Command = c.arguments
	if rest := at - len(c.entrypoint); rest >= 0 {
		t.Spec.Command = slices.Concat(c.arguments[:rest], words, c.arguments[rest+1:])
	} else {
		t.Spec.Entrypoint = slices.Concat(c.entrypoint[:at], words, c.entrypoint[at+1:])
	}
}

// javaWord finds java as the program, or behind a wrapper such as env or tini.
func javaWord(words []string) int {
	for i, word := range words {
		flagValue := i > 0 && strings.HasPrefix(words[i-1], "-") && words[i-1] != "--"
		if path.Base(word) == "java" && !flagValue && !strings.ContainsAny(word, "= ") {
			return i
		}
	}
	return -1
}

var (
	shells      = []string{"sh", "bash", "ash", "dash"}
	commandFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
)

// shellText finds the script of sh -c.
func shellText(words []string) int {
	shell := slices.IndexFunc(words, func(word string) bool { return slices.Contains(shells, path.Base(word)) })
	for i := shell + 1; shell >= 0 && i+1 < len(words); i++ {
		if commandFlag.MatchString(words[i]) {
			return i + 1
		}
	}
	return -1
}

// call matches a program at the start of a simple command, with or without exec.
func call(program string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:^|;|&&|\bthen\s|\belse\s)[ \t]*((?:exec\s+)?)("?(?:[^\s;&|=()]*/)?` + program + `"?)(?:\s|$)`)
}

var (
	javaCall   = call("java")
	pulsarCall = call("pulsar")
	quoted     = regexp.MustCompile(`\\\n|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d`)
)

// place is where a call starts, and where its program's name starts and ends.
type place struct{ start, program, end int }

// serverCalls finds the calls that become the component's lasting process: those
// after exec or, when there is none, one that is the script's last command.
func serverCalls(script string, pattern *regexp.Regexp) (places []place) {
	plain := quoted.ReplaceAllStringFunc(script, func(text string) string { return strings.Repeat("_", len(text)) })
	for _, found := range pattern.FindAllStringSubmatchIndex(script, -1) {
		inQuotes := plain[found[0]] != script[found[0]] && found[0] != found[4]
		continued := found[0] >= 2 && script[found[0]-2:found[0]] == "\\\n"
		last := len(places) == 0 && !strings.ContainsAny(strings.TrimRight(plain[found[5]:], "; \t\n"), ";&|\n")
		if !inQuotes && !continued && (found[3] > found[2] || last) {
			places = append(places, place{found[2], found[4], found[5]})
		}
	}
	return places
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
