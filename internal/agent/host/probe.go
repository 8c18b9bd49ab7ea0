package host

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
)

const maxFetchBytes = 256 << 20

// direct ignores proxy settings, which never know the run's own names.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Dial opens and closes a TCP connection.
func (Process) Dial(ctx context.Context, address string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Get fetches a URL that must answer 2xx.
func (Process) Get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	return readBody(url, response)
}

func readBody(url string, response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxFetchBytes+1))
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("%s answered %s: %.200q", url, response.Status, body)
	case len(body) > maxFetchBytes:
		return nil, fmt.Errorf("%s answered with more than %d MiB", url, maxFetchBytes>>20)
	}
	return body, nil
}
