// Package linked opens every driver, Pulsar's too. Only the perfrun command may
// import it: Pulsar's client library imports expvar, which registers /debug/vars
// in any program that links it, and importing launcher must register no handler.
package linked

import (
	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivers"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/driver/pulsar/pulsarclient"
)

// Open opens the driver that the workload names.
func Open(config driver.Config) (driver.Driver, error) {
	if config.Workload.Driver == pulsar.Definition.Name {
		return pulsarclient.Open(config)
	}
	return drivers.All.Open(config)
}
