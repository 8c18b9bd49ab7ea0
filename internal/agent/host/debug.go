package host

import (
	"context"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof" // adds /debug/pprof/ to http.DefaultServeMux

	"github.com/perfrun/perfrun/internal/agent/gomem"
	"github.com/perfrun/perfrun/internal/agent/goprof"
)

// debugHandler is apart from http.DefaultServeMux, which the built-in NATS serves on a port.
var debugHandler = func() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", http.DefaultServeMux)
	mux.HandleFunc(gomem.Path, gomem.Serve)
	mux.Handle(goprof.Prefix, &goprof.Handler{CanStream: true})
	return mux
}()

// Debug serves a path from debugHandler without listening anywhere.
func (Process) Debug(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	debugHandler.ServeHTTP(recorder, request)
	// An error names only the path, since the query may hold a password.
	return readBody(request.URL.Path, recorder.Result())
}
