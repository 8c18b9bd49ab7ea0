package pulsarclient

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

const maxAnswer = 4 << 20

// refusals are the answers that asking again would not change.
var refusals = []int{
	http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
	http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusPreconditionFailed,
}

// admin calls the REST API. The client library's own admin package takes
// certificates only as files, and its calls cannot be cancelled.
type admin struct {
	config driver.Config
	base   string
	client *http.Client
}

// statusError is an answer other than success.
type statusError struct {
	status int
	reason string
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %.200s", e.status, e.reason) }

func hasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, answer.status)
}

func newAdmin(config driver.Config, address, broker string, secure *tls.Config) *admin {
	a := &admin{config: config, base: strings.TrimSuffix(address, "/")}
	if a.base == "" {
		host, _, _ := net.SplitHostPort(broker) // Endpoints has joined it
		a.base = "http://" + net.JoinHostPort(host, "8080")
		if secure != nil {
			a.base = "https://" + net.JoinHostPort(host, "8443")
		}
	}
	a.client = &http.Client{
		Timeout:   30 * time.Second,
		Transport: &http.Transport{TLSClientConfig: secure, DialContext: (&net.Dialer{Timeout: driver.DialTimeout}).DialContext, MaxIdleConnsPerHost: parallelism},
		// A broker redirects to the one that owns the topic, which wants the credentials too.
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) >= 10 || next.URL.Scheme != earlier[0].URL.Scheme {
				return http.ErrUseLastResponse
			}
			a.authorize(next)
			return nil
		},
	}
	return a
}

func (a *admin) authorize(request *http.Request) {
	if auth := a.config.Workload.Auth; auth != nil && auth.Token != "" {
		request.Header.Set("Authorization", "Bearer "+string(auth.Token))
	} else if auth != nil {
		request.SetBasicAuth(auth.User, string(auth.Password))
	}
}

// call sends body, which is JSON or empty, and returns the answer.
func (a *admin) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base+"/admin/v2/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	a.authorize(request)
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil || response.StatusCode < 300 {
		return answer, err
	}
	var failure struct{ Reason string }
	if json.Unmarshal(answer, &failure) != nil || failure.Reason == "" {
		failure.Reason = http.StatusText(response.StatusCode)
	}
	return nil, &statusError{response.StatusCode, strings.Join(strings.Fields(a.config.Mask(failure.Reason)), " ")}
}

// change repeats a call while the broker is not ready. An answer with the
// status settled counts as success, such as a conflict for a topic that exists.
func (a *admin) change(ctx context.Context, method, path, body string, settled int) error {
	return driver.Retry(ctx, driver.ReadyTimeout, func(ctx context.Context) error {
		_, err := a.call(ctx, method, path, body)
		switch {
		case hasStatus(err, settled):
			return nil
		case hasStatus(err, refusals...):
			return wait.Permanent(err)
		}
		return err
	})
}
