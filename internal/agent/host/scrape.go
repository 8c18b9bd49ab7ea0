package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/perfrun/perfrun/internal/format/promtext"
)

// Scrape fetches a page of Prometheus text. Its errors leave out the URL and the body, which may hold secrets.
func (Process) Scrape(ctx context.Context, wanted promtext.Request) (promtext.Excerpt, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, wanted.URL, nil)
	if err != nil {
		return promtext.Excerpt{}, errors.New("the url cannot be parsed")
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	request.Header.Set("Accept-Encoding", "identity") // compressing would cost the system under test CPU
	for name, value := range wanted.Headers {
		request.Header.Set(name, value)
	}
	client := http.Client{Transport: direct.Transport, CheckRedirect: sameHost}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if text, _, quotes := strings.Cut(failed.Err.Error(), ` "`); quotes {
			return promtext.Excerpt{}, errors.New(text) // what it quotes is the server's
		}
		return promtext.Excerpt{}, failed.Err
	} else if err != nil {
		return promtext.Excerpt{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return promtext.Excerpt{}, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	page := io.Reader(response.Body)
	// Where HTTP tells that the page is whole, its last line need not.
	if response.ContentLength >= 0 || len(response.TransferEncoding) > 0 {
		page = io.MultiReader(page, strings.NewReader("\n"))
	}
	return promtext.Cut(page, wanted)
}

// sameHost follows Pulsar from /metrics to /metrics/, but takes no headers elsewhere, and no other host's figures.
func sameHost(next *http.Request, via []*http.Request) error {
	if len(via) > 3 || next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme {
		return errors.New("it redirects to another address, or too often; give the page's own address as the url")
	}
	return nil
}
