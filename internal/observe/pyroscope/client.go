// Package pyroscope sends profiles to a Pyroscope server's /ingest API.
package pyroscope

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/perfrun/perfrun/internal/wait"
)

// Application is the service name of all of perfrun's profiles. Labels tell them apart.
const Application = "perfrun"

const (
	requestTimeout = 20 * time.Second
	attempts       = 4
	maxLabelValue  = 1024 // the server's default limit is 2048
)

// Server is where profiles go.
type Server struct {
	URL, User, Password, Tenant string
}

// A redirect would turn the POST into a GET that succeeds and stores nothing.
var client = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post sends one profile, and again when the server's rate limit turns it away.
// Nothing else is retried, since a profile that is stored twice counts twice.
func (s Server) post(ctx context.Context, query url.Values, contentType string, body []byte) error {
	address, err := url.Parse(s.URL)
	if err != nil {
		return errors.New("pyroscope.url is not a URL")
	}
	address = address.JoinPath("ingest")
	address.RawQuery = query.Encode()
	for attempt := 1; ; attempt++ {
		status, err := s.postOnce(ctx, address, contentType, body)
		if status != http.StatusTooManyRequests || attempt == attempts {
			return err
		}
		if wait.Sleep(ctx, time.Duration(attempt)*500*time.Millisecond) != nil {
			return err
		}
	}
}

func (s Server) postOnce(ctx context.Context, address *url.URL, contentType string, body []byte) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("pyroscope.url is not a URL")
	}
	request.Header.Set("Content-Type", contentType)
	if s.User != "" || s.Password != "" {
		request.SetBasicAuth(s.User, s.Password)
	}
	if s.Tenant != "" {
		request.Header.Set("X-Scope-OrgID", s.Tenant)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // without the URL, which may hold a credential
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if response.StatusCode/100 == 2 {
		return response.StatusCode, nil
	}
	text := strings.Join(strings.Fields(string(answer)), " ")
	if s.Password != "" {
		text = strings.ReplaceAll(text, s.Password, "***")
	}
	return response.StatusCode, fmt.Errorf("the server answered %s: %.300q", response.Status, text)
}

// cleanLabels drops empty values, and replaces what would end a value in NAME{key=value,...}.
func cleanLabels(labels map[string]string) map[string]string {
	clean := map[string]string{}
	for key, value := range labels {
		value = strings.Map(func(r rune) rune {
			if strings.ContainsRune(`{},="`, r) || !unicode.IsPrint(r) {
				return '_'
			}
			return r
		}, strings.TrimSpace(value))
		if value != "" {
			clean[key] = strings.ToValidUTF8(value[:min(len(value), maxLabelValue)], "")
		}
	}
	return clean
}

func seriesName(labels map[string]string) string {
	labels = cleanLabels(labels)
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return Application + "{" + strings.Join(pairs, ",") + "}"
}
