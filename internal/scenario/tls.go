package scenario

import (
	"crypto/tls"
	"crypto/x509"
)

// Config builds the client's configuration, or nil if t is nil. It passes what is
// wrong with the files to conflict, which may be a Checker's.
func (t *TLS) Config(conflict func(paths []string, format string, args ...any)) *tls.Config {
	if t == nil {
		return nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName, InsecureSkipVerify: t.Insecure}
	if t.CA != nil {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(t.CA.Content)) {
			conflict(InWorkload("tls.ca"), "holds no PEM certificate")
		}
	}
	if (t.Cert == nil) != (t.Key == nil) {
		conflict(InWorkload("tls.cert", "tls.key"), "mutual TLS needs both cert and key")
	} else if t.Cert != nil {
		pair, err := tls.X509KeyPair([]byte(t.Cert.Content), []byte(t.Key.Content))
		if err != nil {
			conflict(InWorkload("tls.key", "tls.cert"), "cert and key are not a matching pair in unencrypted PEM (%v)", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}
