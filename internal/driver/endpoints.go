package driver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
)

// Schemes describes the URLs of one protocol.
type Schemes struct {
	Plain, Secure         []string
	PlainPort, SecurePort string
	// Verbatim is for a client library that reads the URL itself, and takes other schemes and a login in it.
	Verbatim bool
}

func (s Schemes) has(scheme string) bool {
	return slices.Contains(s.Plain, scheme) || slices.Contains(s.Secure, scheme)
}

// Parse returns the workload's URLs if they are of this protocol. The error
// completes a sentence that starts with the setting's name.
func (s Schemes) Parse(w *scenario.Workload) ([]*url.URL, error) {
	urls, err := w.URLs()
	for _, u := range urls {
		switch {
		case s.Verbatim:
		case w.Driver == scenario.HTTPDriver && strings.HasSuffix(u.Host, ":"):
			// A variable was probably empty, and the default port may be another server's.
			return nil, errors.New("has a colon but no port; give the port, or remove the colon")
		case u.User != nil:
			return nil, fmt.Errorf("holds a login, which the %s driver does not read there; write %s://HOST:PORT, with the credentials in workload.auth", w.Driver, s.Plain[0])
		case u.Scheme != "" && !s.has(u.Scheme):
			return nil, fmt.Errorf("starts with %s://, which the %s driver does not speak; the choices are %s", u.Scheme, w.Driver, strings.Join(slices.Concat(s.Plain, s.Secure), ", "))
		}
	}
	return urls, err
}

// Endpoints returns the host:port pairs in the workload's URL, and how to secure
// them: nil unless workload.tls or the URL's scheme asks for TLS.
func (c Config) Endpoints(schemes Schemes) ([]string, *tls.Config, error) {
	secure, err := TLSConfig(c.Workload.TLS)
	if err != nil {
		return nil, nil, err
	}
	urls, err := schemes.Parse(&c.Workload)
	if err != nil {
		return nil, nil, fmt.Errorf("workload.url %w", err)
	}
	var addresses []string
	for _, u := range urls {
		if secure == nil && slices.Contains(schemes.Secure, u.Scheme) {
			secure = &tls.Config{MinVersion: tls.VersionTLS12}
		}
		port := schemes.PlainPort
		if secure != nil {
			port = schemes.SecurePort
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	}
	return addresses, secure, nil
}

// TLSConfig returns nil if settings is nil.
func TLSConfig(settings *scenario.TLS) (config *tls.Config, err error) {
	config = settings.Config(func(paths []string, format string, args ...any) {
		err = fmt.Errorf("%s: %s", paths[0], fmt.Sprintf(format, args...))
	})
	return config, err
}
