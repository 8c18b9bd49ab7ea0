package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/wait"
)

// keyHeader has the device's number, which a service can use as the key of what it passes on.
const keyHeader = "Perfrun-Key"

var errSendsOnly = errors.New("the http driver only sends: give workload.receive a broker's address")

type httpDriver struct {
	config    driver.Config
	settings  Settings
	url       *url.URL
	address   string
	host      string // in place of the URL's, if a header says so
	header    http.Header
	transport *http.Transport // only makes connections
	log       *driver.Log
}

// Open returns the driver.
func Open(config driver.Config) (driver.Driver, error) {
	addresses, secure, err := config.Endpoints(schemes)
	if err != nil {
		return nil, err
	}
	urls, _ := config.Workload.URLs() // Endpoints has parsed it
	d := &httpDriver{config: config, url: urls[0], address: addresses[0], log: driver.NewLog(config), header: http.Header{"User-Agent": {"perfrun"}}}
	if err := config.Workload.Settings.Decode(&d.settings); err != nil {
		return nil, err
	}
	if d.url.Scheme = "http"; secure != nil {
		d.url.Scheme = "https"
	}
	d.settings.Method = cmp.Or(d.settings.Method, http.MethodPost)
	d.transport = newTransport(secure)
	d.setHeaders()
	return d, nil
}

func newTransport(secure *tls.Config) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols: &protocols, TLSClientConfig: secure, DisableCompression: true, MaxResponseHeaderBytes: 1 << 20,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

func (d *httpDriver) setHeaders() {
	if !d.settings.bodiless() && d.settings.Body == "" {
		d.header.Set("Content-Type", "application/octet-stream")
	}
	if auth := d.config.Workload.Auth; auth != nil && auth.Token != "" {
		d.header.Set("Authorization", "Bearer "+string(auth.Token))
	} else if auth != nil {
		d.header.Set("Authorization", "Basic "+auth.Basic())
	}
	for name, value := range d.settings.Headers {
		d.header.Set(name, value)
	}
	d.host = d.header.Get("Host")
}

// Ordered is true where a device's request waits for the answer to its last one.
func (d *httpDriver) Ordered() bool { return d.config.Workload.Order != scenario.AnyOrder }

func (d *httpDriver) Key(device uint32) uint32 { return device }

func (d *httpDriver) dial(ctx context.Context) (*http.ClientConn, error) {
	return d.transport.NewClientConn(ctx, d.url.Scheme, d.address)
}

// reach connects, and sends no request, which the service would have to handle.
func (d *httpDriver) reach(ctx context.Context) (conn *http.ClientConn, err error) {
	err = driver.Retry(ctx, driver.ReachTimeout, func(ctx context.Context) (err error) {
		if conn, err = d.dial(ctx); driver.IsTLSRefusal(err) {
			return wait.Permanent(d.config.Unreachable(err))
		} else if err != nil {
			return d.config.Unreachable(err)
		}
		return nil
	})
	return conn, err
}

// Setup has nothing to make.
func (d *httpDriver) Setup(ctx context.Context) (driver.Limits, error) {
	conn, err := d.reach(ctx)
	if err == nil {
		_ = conn.Close() // nothing was sent on it
	}
	return driver.Limits{}, err
}

func (*httpDriver) Teardown(context.Context) error { return nil }

func (*httpDriver) Consumer(context.Context, int, int, driver.Handler) (driver.Consumer, error) {
	return nil, errSendsOnly
}

func (*httpDriver) ReadBack(context.Context, driver.Audit) error { return errSendsOnly }

// judge says what a status proves. An error of the server proves nothing: it may come after the work, or from a proxy that lost the answer.
func judge(status int) (driver.Outcome, error) {
	if status/100 == 2 {
		return driver.Acknowledged, nil
	}
	err := fmt.Errorf("the service answered %d %s", status, http.StatusText(status))
	if status/100 == 3 {
		err = fmt.Errorf("%w, and redirects are not followed", err)
	}
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusNetworkAuthenticationRequired:
		return driver.Failed, err
	}
	if status/100 == 4 {
		return driver.Failed, err
	}
	return driver.Unknown, err
}
