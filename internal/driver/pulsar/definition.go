// Package pulsar defines the driver for Apache Pulsar. The driver itself is in
// pulsarclient, so that loading a scenario does not link Pulsar's client library.
package pulsar

import (
	"regexp"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Definition is the pulsar driver's row in the table of drivers. Package linked supplies its Open.
var Definition = driver.Definition{
	Name:        "pulsar",
	Schemes:     driver.Schemes{Plain: []string{"pulsar"}, Secure: []string{"pulsar+ssl"}, PlainPort: "6650", SecurePort: "6651"},
	NewSettings: func() driver.Settings { return new(Settings) },
}

// The values of Settings.Client.
const (
	Library = "library"
	Bulk    = "bulk"
)

const (
	// LimitSetting is the broker's setting for its largest message.
	LimitSetting = "maxMessageSize"
	// Framing is room for the metadata that counts toward that limit.
	Framing = 256
)

// Settings are those of the pulsar driver.
type Settings struct {
	Client        string            `json:"client" enum:"library,bulk" default:"library" doc:"What agents send and receive with: Pulsar's Go library, or perfrun's own client, which takes less CPU"`
	Subscription  string            `json:"subscription" enum:"Key_Shared,Shared,Failover,Exclusive" default:"Key_Shared" omb:"Failover" doc:"Subscription type"`
	AdminURL      string            `json:"adminUrl,omitempty" doc:"The admin API; by default port 8080 of the broker's host"`
	Namespace     string            `json:"namespace" default:"public/default" doc:"An existing namespace to make the run's topics in"`
	Batching      bool              `json:"batching" default:"true" doc:"Batch messages, by key under Key_Shared"`
	BatchDelay    scenario.Duration `json:"batchDelay" default:"1ms" doc:"How long a batch waits to fill"`
	BatchMessages scenario.Count    `json:"batchMessages" default:"1000" omb:"1M" min:"1" max:"1M" doc:"Most messages in a batch"`
	BatchSize     scenario.Size     `json:"batchSize" default:"128KiB" min:"1" max:"1GiB" doc:"Most bytes in a batch; a larger message travels alone"`
	Compression   string            `json:"compression" enum:"none,lz4,zlib,zstd" default:"none" doc:"Batch compression"`
	Prefetch      scenario.Count    `json:"prefetch,omitempty" max:"1M" doc:"Messages in a consumer's receive queues; by default up to 4096"`
	Deduplication bool              `json:"deduplication" default:"true" omb:"false" doc:"Have the broker drop what a producer sends twice"`
}

var namespaceForm = regexp.MustCompile(`^\w[-=:.\w]*/\w[-=:.\w]*$`)

// Validate refuses what the broker or the client library would.
func (p *Settings) Validate(c scenario.Checker, s *scenario.Scenario) {
	w := &s.Workload
	if len(s.Faults) > 0 && !c.Given("workload.pulsar.deduplication") {
		p.Deduplication = true // also for an OpenMessaging workload: a producer sends again after a fault
	}
	if p.Subscription == "Exclusive" && w.Consumers > 1 {
		c.Conflict(scenario.InWorkload("pulsar.subscription", "consumers"), "an Exclusive subscription admits one consumer, not %d; set consumers: 1, or use Failover or Key_Shared", w.Consumers)
	}
	if p.Client == Bulk && p.Compression != "none" {
		c.Conflict(scenario.InWorkload("pulsar.compression", "pulsar.client"), "the bulk client does not compress; set pulsar.client: library, or leave out pulsar.compression")
	}
	if p.Namespace != "" && !namespaceForm.MatchString(p.Namespace) {
		c.Refuse("workload.pulsar.namespace", "%q is not TENANT/NAMESPACE", p.Namespace)
	}
	if admin := scenario.CheckHTTP(c, "workload.pulsar.adminUrl", p.AdminURL); admin != nil && admin.User != nil {
		c.Refuse("workload.pulsar.adminUrl", "holds a login; put the credentials in workload.auth")
	}
	if a := w.Auth; a != nil && a.Token == "" && a.Password == "" {
		c.Conflict(scenario.InWorkload("auth", "auth.password", "auth.token"), "Pulsar needs a token, or a user and a password")
	}
}

// Estimate is the default: Pulsar removes a message once every subscription has acknowledged it.
func (*Settings) Estimate(*scenario.Scenario) scenario.Storage { return scenario.Storage{} }

// Acknowledgement is the broker's receipt.
func (*Settings) Acknowledgement() driver.Acknowledgement {
	return driver.Acknowledgement{When: "the acknowledgement quorum of bookies has it, synced to disk unless their journalSyncData is off"}
}

// QueueSize is a consumer's prefetch on each of its partitions.
func QueueSize(prefetch, partitions int) int { return max(prefetch/partitions, min(prefetch, 16)) }

// CheaperSends names the bulk client, unless it is in use or cannot be.
func (p *Settings) CheaperSends() string {
	if p.Client == Bulk || p.Compression != "none" {
		return ""
	}
	return "workload.pulsar.client: " + Bulk
}
