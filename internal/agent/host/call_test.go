package host

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/perfrun/perfrun/internal/agent"
)

func TestACallFollowsOnlyARedirectThatRepeatsItWithinTheRun(t *testing.T) {
	owner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %s", r.Method, r.Header.Get("X-Name"), body)
	}))
	defer owner.Close()
	for _, c := range []struct {
		status int
		known  []string
		want   string
	}{
		{http.StatusTemporaryRedirect, []string{owner.Listener.Addr().String()}, "200 PUT value text"},
		{http.StatusTemporaryRedirect, nil, "307 "},
		{http.StatusFound, []string{owner.Listener.Addr().String()}, "302 "},
	} {
		first := httptest.NewServer(http.RedirectHandler(owner.URL, c.status))
		got, err := Process{}.Call(t.Context(), agent.Request{Method: "PUT", URL: first.URL, Body: "text", Headers: map[string]string{"X-Name": "value"}, Redirects: c.known})
		first.Close()
		if text := fmt.Sprintf("%d %s", got.Status, got.Body); err != nil || text != c.want {
			t.Errorf("%+v: %s, %v", c, text, err)
		}
	}
}
