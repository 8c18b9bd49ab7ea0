package client

import (
	"maps"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/pulsar"
	"github.com/perfrun/perfrun/internal/scenario"
)

// hello holds the credentials, which is why it goes on standard input and not in the command.
type hello struct {
	Driver      string            `json:"driver"`
	URL         string            `json:"url"`
	SendTimeout scenario.Duration `json:"sendTimeout"`
	Settings    scenario.Settings `json:"settings"`
	MaxMessage  int64             `json:"maxMessage,omitempty"`
	MaxBatches  int64             `json:"maxBatches,omitempty"`
	TLS         *helloTLS         `json:"tls,omitempty"`
	Auth        *scenario.Auth    `json:"auth,omitempty"`
}

type helloTLS struct {
	CA         string `json:"ca,omitempty"`
	Cert       string `json:"cert,omitempty"`
	Key        string `json:"key,omitempty"`
	ServerName string `json:"serverName,omitempty"`
	Insecure   bool   `json:"insecure,omitempty"`
}

type producerRequest struct {
	Name   string  `json:"name"`
	Topics []topic `json:"topics"`
}

type consumerRequest struct {
	Name         string  `json:"name"`
	Subscription string  `json:"subscription"`
	Consumer     int     `json:"consumer"`
	Consumers    int     `json:"consumers"`
	Topics       []topic `json:"topics"`
}

func newHello(config driver.Config, limits driver.Limits) hello {
	w := config.Workload
	h := hello{
		Driver: w.Driver, URL: w.URL, SendTimeout: scenario.Duration(config.SendTimeout()), Settings: w.Settings,
		MaxMessage: limits.MaxMessage, MaxBatches: limits.MaxBatches, Auth: w.Auth,
	}
	// A name on Pulsar is within the settings' namespace.
	if namespace, _ := pulsar.SplitTopic(config.Named()); namespace != "" && w.Driver == pulsar.Definition.Name && w.Settings != nil {
		h.Settings = maps.Clone(w.Settings)
		h.Settings["namespace"] = namespace
	}
	if w.TLS != nil {
		h.TLS = &helloTLS{content(w.TLS.CA), content(w.TLS.Cert), content(w.TLS.Key), w.TLS.ServerName, w.TLS.Insecure}
	}
	return h
}

func content(file *scenario.File) string {
	if file == nil {
		return ""
	}
	return file.Content
}
