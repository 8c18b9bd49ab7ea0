package host

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/format/promtext"
)

func TestScrapeOfAnOddAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nup 1\na 12": "a 12\n<nil>",
		"HTTP/1.0 200 OK\r\n\r\nup 1\na 12":                      "the page broke off: its last line has no end",
		"HTTP/1.1 302 Found\r\nLocation: http://%SHH\r\n\r\n":    "failed to parse Location header",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_, _ = connection.Write([]byte(answer))
			_ = connection.Close()
		}))
		excerpt, err := Process{}.Scrape(t.Context(), promtext.Request{URL: server.URL, Names: []string{"a"}})
		server.Close()
		if got := fmt.Sprint(string(excerpt.Lines), err); got != want || strings.Contains(got, "SHH") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
