package host

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/agent"
)

const (
	maxAnswerBytes = 1 << 20
	maxRedirects   = 5
)

// Call sends one request. It follows a redirect only within the run, as from one Pulsar broker to a topic's owner,
// and only if that keeps the method: a PUT that turned into a GET would succeed and do nothing.
func (Process) Call(ctx context.Context, wanted agent.Request) (agent.Response, error) {
	request, err := http.NewRequestWithContext(ctx, wanted.Method, wanted.URL, strings.NewReader(wanted.Body))
	if err != nil {
		return agent.Response{}, errors.New("the url cannot be parsed")
	}
	for name, value := range wanted.Headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	client := http.Client{Transport: direct.Transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		within := next.URL.Host == request.URL.Host || slices.Contains(wanted.Redirects, next.URL.Host)
		if len(via) > maxRedirects || next.Method != request.Method || !within {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return agent.Response{}, failed.Err
	} else if err != nil {
		return agent.Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return agent.Response{Status: response.StatusCode, Body: body}, err
}
