// Package pulsarclient drives Apache Pulsar.
package pulsarclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/perfrun/perfrun/internal/driver"
	definition "github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/driver/pulsar/bulk"
	"github.com/perfrun/perfrun/internal/wait"
)

type pulsarDriver struct {
	config     driver.Config
	settings   definition.Settings
	addresses  []string
	tls        *tls.Config
	log        *driver.Log
	admin      *admin
	metrics    *prometheus.Registry // the library insists on keeping some
	partitions int
	// Of a topic that the user named: it has no partitions, and Setup made it.
	unpartitioned, made bool

	limitOnce sync.Once
	limit     int // the largest body; 0 if the broker does not tell
}

// Open returns the driver.
func Open(config driver.Config) (driver.Driver, error) {
	addresses, secure, err := config.Endpoints(definition.Definition.Schemes)
	if err != nil {
		return nil, err
	}
	d := &pulsarDriver{
		config: config, addresses: addresses, tls: secure,
		log: driver.NewLog(config), metrics: prometheus.NewRegistry(),
		partitions: cmp.Or(config.Found.Partitions, int(config.Workload.Partitions)), unpartitioned: config.Found.Unpartitioned,
	}
	if err := config.Workload.Settings.Decode(&d.settings); err != nil {
		return nil, err
	}
	d.settings.Subscription = cmp.Or(d.settings.Subscription, "Key_Shared")
	namespace, _ := definition.SplitTopic(config.Named())
	d.settings.Namespace = cmp.Or(namespace, d.settings.Namespace, "public/default")
	if d.partitions == 0 {
		d.partitions = 1
		if d.settings.Subscription == "Failover" { // which makes one consumer active on each partition
			d.partitions = max(int(config.Workload.Consumers), 1)
		}
	}
	d.admin = newAdmin(config, d.settings.AdminURL, addresses[0], secure)
	return d, nil
}

// Ordered is false under Shared, which promises no order even to one consumer.
func (d *pulsarDriver) Ordered() bool {
	return d.settings.Subscription != "Shared"
}

func (d *pulsarDriver) Key(device uint32) uint32 { return device }

func (d *pulsarDriver) topic(topic int) string {
	return d.settings.Namespace + "/" + d.localName(topic)
}

func (d *pulsarDriver) localName(topic int) string {
	_, named := definition.SplitTopic(d.config.Named())
	return cmp.Or(named, d.config.Topic(topic))
}

func (d *pulsarDriver) partition(topic, partition int) string {
	if d.unpartitioned {
		return "persistent://" + d.topic(topic)
	}
	return fmt.Sprintf("persistent://%s-partition-%d", d.topic(topic), partition)
}

func (d *pulsarDriver) bulk() *bulk.Client {
	return &bulk.Client{Config: d.config, Settings: d.settings, Addresses: d.addresses, TLS: d.tls, Log: d.log, Partitions: d.partitions, Partition: d.partition}
}

// client is one connection to each broker that it uses.
func (d *pulsarDriver) client(log logger, timeout time.Duration) (pulsar.Client, error) {
	options := pulsar.ClientOptions{
		URL:                "pulsar://" + strings.Join(d.addresses, ","),
		ConnectionTimeout:  driver.DialTimeout,
		OperationTimeout:   timeout,
		KeepAliveInterval:  10 * time.Second,
		Logger:             log,
		MetricsCardinality: pulsar.MetricsCardinalityNone,
		MetricsRegisterer:  d.metrics,
		MemoryLimitBytes:   -1, // workload.inFlightBytes is the limit
	}
	if d.tls != nil {
		options.URL, options.TLSConfig = "pulsar+ssl://"+strings.Join(d.addresses, ","), d.tls
	}
	switch auth := d.config.Workload.Auth; {
	case auth != nil && auth.Token != "":
		options.Authentication = pulsar.NewAuthenticationToken(string(auth.Token))
	case auth != nil:
		var err error
		if options.Authentication, err = pulsar.NewAuthenticationBasic(auth.User, string(auth.Password)); err != nil {
			return nil, fmt.Errorf("workload.auth: %w", err)
		}
	case d.tls != nil && len(d.tls.Certificates) > 0:
		options.Authentication = pulsar.NewAuthenticationFromTLSCertSupplier(func() (*tls.Certificate, error) { return &d.tls.Certificates[0], nil })
	}
	return pulsar.NewClient(options)
}

// connect makes a client and calls open, again and again while the broker is not ready.
func (d *pulsarDriver) connect(ctx context.Context, name string, open func(pulsar.Client) error) (pulsar.Client, error) {
	var client pulsar.Client
	err := driver.Retry(ctx, driver.ReadyTimeout, func(ctx context.Context) error {
		attempt, err := d.client(logger{warn: func(text string) { d.log.Warnf("%s: %s", name, text) }}, 30*time.Second)
		if err != nil {
			return wait.Permanent(err)
		}
		opened := make(chan error, 1)
		go func() { opened <- open(attempt) }()
		select {
		case err = <-opened:
		case <-ctx.Done(): // the library's calls take no context
			go func() {
				<-opened
				attempt.Close()
			}()
			return context.Cause(ctx)
		}
		if err == nil {
			client = attempt
			return nil
		}
		closeClient(attempt)
		if text := err.Error(); strings.Contains(text, "AuthorizationError") || strings.Contains(text, "AuthenticationError") {
			return wait.Permanent(d.config.Refused(err))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot connect: %w", name, err)
	}
	return client, nil
}

// closeClient does not wait for ever for a broker that is frozen.
func closeClient(client pulsar.Client) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		client.Close()
	}()
	select {
	case <-closed:
	case <-time.After(driver.CloseTimeout):
	}
}

// steadyBackoff replaces the library's, which grows to a minute and would then be the time to recover.
type steadyBackoff struct{}

func newBackoff() backoff.Policy { return steadyBackoff{} }

func (steadyBackoff) Next() time.Duration       { return 2 * driver.ReconnectDelay }
func (steadyBackoff) IsMaxBackoffReached() bool { return false }
func (steadyBackoff) Reset()                    {}
