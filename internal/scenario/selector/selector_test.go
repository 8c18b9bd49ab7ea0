package selector

import (
	"fmt"
	"strings"
	"testing"
)

var labels = map[string]string{"topic": "orders.in", "kind": `a"b,}`}

var matches = map[string]bool{
	`m`: true, ` m { } `: true, `m{topic="orders.in",}`: true, `m{topic="orders"}`: false, `m{topic!="orders"}`: true,
	`m{topic=~"orders"}`: false, `m{topic=~"x|orders\\..*"}`: true, `m{topic!~'orders\..*'}`: false, `m{topic=~"orders|x"}`: false,
	`m{absent=""}`: true, `m{absent!=""}`: false, `m{kind="a\"b,}"}`: true, "m{kind=`a\"b,}` , topic = 'x'}": false,
}

func TestMatching(t *testing.T) {
	for text, want := range matches {
		if s, err := Parse(text); err != nil || s.Name != "m" || s.Matches(labels) != want {
			t.Errorf("%s: %v, %v; want a match: %v", text, s, err, want)
		}
	}
}

func TestSpellingMeansNothing(t *testing.T) {
	if s, _ := Parse(`m { z = 'y', a=~"b", }`); s.String() != `m{a=~"b",z="y"}` {
		t.Error(s)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		``: "is not a metric's name", `{a="b"}`: "is not a metric's name", `a.b`: "is not a metric's name", `a + b`: "is not a metric's name",
		`rate(m[1m])`: "calls a function", `m{a="b"`: "single quotes", `m{`: "does not end in }", `m{a=b}`: `as in a="value"`, `m{a}`: "one of = !=",
		`m{a="b" c="d"}`: "needs a comma", `m{a=~"("}`: "bad pattern", `m{a=~"a)(b"}`: "bad pattern", `m{a="\."}`: "bad escape",
		strings.Repeat("m", 1001): "longer than",
	} {
		if _, err := Parse(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range matches {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil || len(s.String()) > maxLength {
			return
		}
		again, err := Parse(s.String())
		if err != nil || again.String() != s.String() || again.Matches(labels) != s.Matches(labels) {
			t.Errorf("%q is written as %q, which reads as %q, %v", text, s, again, err)
		}
	})
}
