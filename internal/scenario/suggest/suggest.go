// Package suggest finds the word that a misspelt one was meant to be.
package suggest

import (
	"fmt"
	"strings"
	"unicode"
)

// Squash leaves a name's letters and digits, in lower case.
func Squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Nearest is the choice that word is most likely a typo of, or "".
func Nearest(word string, choices []string) string {
	word = Squash(word)
	if word == "" || len(word) > 100 {
		return ""
	}
	best, bestCost := "", max(1, min(len(word)/3, 3))+1
	for _, choice := range choices {
		plain := Squash(choice)
		if cost := EditDistance(word, plain[:min(len(plain), 110)]); cost < bestCost {
			best, bestCost = choice, cost
		}
	}
	for _, choice := range choices {
		plain := Squash(choice)
		if best == "" && min(len(word), len(plain)) >= 3 && (strings.HasPrefix(plain, word) || strings.HasPrefix(word, plain)) {
			best = choice
		}
	}
	return best
}

// Advice ends a message about an unknown word: the nearest choice, or else all of them.
func Advice(word string, choices []string) string {
	if best := Nearest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(choices) > 40 {
		choices = append(choices[:40:40], "...")
	}
	return "the choices are " + strings.Join(choices, ", ")
}

// EditDistance counts insertions, deletions, changes and swaps of neighbours.
func EditDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := previous[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
