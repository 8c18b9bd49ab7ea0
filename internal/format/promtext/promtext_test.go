package promtext

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

const page = `# HELP a Words
# TYPE a summary
# TYPE a summary
# TYPE other gauge
a{quantile="0.5",} NaN
  a_count{k="x \"y\""} 2 1700000000000
a_le_0_5 1e3
ab 4
other{broken 5
`

func TestOnlyWhatIsAskedForIsRead(t *testing.T) {
	excerpt, err := Cut(strings.NewReader(strings.ReplaceAll(page, "\n", "\r\n")), Request{Names: []string{"a"}, List: true})
	if err != nil {
		t.Fatal(err)
	}
	got, err := excerpt.Parse()
	if err != nil || len(got.Samples) != 3 || fmt.Sprint(got.Types, excerpt.Names) != "map[a:summary] [a a_count a_le_0_5 ab other]" ||
		!reflect.DeepEqual(got.Samples["a_count"], []Sample{{map[string]string{"k": `x "y"`}, 2}}) {
		t.Error(got, excerpt.Names, err)
	}
	excerpt, _ = Cut(strings.NewReader(page), Request{Names: []string{"ab", "other"}})
	if _, err := excerpt.Parse(); !strings.Contains(fmt.Sprint(err), "a line of other is not") {
		t.Error(err)
	}
}

// endless repeats a line.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestLimits(t *testing.T) {
	long := strings.Repeat("0", 1000) + "\n"
	for want, page := range map[string]io.Reader{
		"larger than 64 MiB":      endless("other " + long),
		"more than 8 MiB":         endless("a " + long),
		"longer than 64 KiB":      endless("a"),
		"has no metrics":          strings.NewReader(`{"json": 1}`),
		"the page has no metrics": strings.NewReader("Error 503\nService Unavailable\n"),
		"last line has no end":    strings.NewReader("up 1\na 12"),
		"broke off":               io.MultiReader(strings.NewReader("a 12"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		if _, err := Cut(page, Request{Names: []string{"a"}}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func FuzzCut(f *testing.F) {
	f.Add(page, "a")
	f.Add(page, "other")
	f.Fuzz(func(t *testing.T, text, name string) {
		excerpt, err := Cut(strings.NewReader(text), Request{Names: []string{name}, List: true})
		if err != nil {
			return
		}
		got, _ := excerpt.Parse()
		for found := range got.Samples {
			if !strings.HasPrefix(found, name) {
				t.Errorf("%q was not asked for", found)
			}
		}
	})
}
