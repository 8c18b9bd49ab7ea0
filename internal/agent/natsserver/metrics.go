package natsserver

import (
	"fmt"
	"net/http"

	"github.com/nats-io/nats-server/v2/server"
)

// metricsPage gives figures of /varz and /jsz as Prometheus text, which nats-server itself does not.
type metricsPage struct{ nats *server.Server }

func (p metricsPage) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	v, err := p.nats.Varz(nil)
	var js *server.JSInfo
	if err == nil {
		js, err = p.nats.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Consumer: true})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	write := func(kind, name string, value float64) {
		_, _ = fmt.Fprintf(w, "# TYPE %s %s\n%[1]s %[3]v\n", name, kind, value) // a reader that is gone needs no more
	}
	write("gauge", "process_start_time_seconds", float64(v.Start.UnixMilli())/1000)
	write("counter", "nats_in_messages_total", float64(v.InClientMsgs))
	write("counter", "nats_in_bytes_total", float64(v.InClientBytes))
	write("counter", "nats_out_messages_total", float64(v.OutClientMsgs))
	write("counter", "nats_out_bytes_total", float64(v.OutClientBytes))
	write("counter", "nats_slow_consumers_total", float64(v.SlowConsumers))
	write("counter", "nats_stalled_clients_total", float64(v.StalledClients))
	write("gauge", "nats_connections", float64(v.Connections))
	write("gauge", "nats_subscriptions", float64(v.Subscriptions))
	if js.Disabled {
		return
	}
	write("counter", "nats_jetstream_api_errors_total", float64(js.API.Errors))
	write("gauge", "nats_jetstream_messages", float64(js.Messages))
	write("gauge", "nats_jetstream_stored_bytes", float64(js.Bytes))
	var pending, unacknowledged, redelivered float64
	for _, c := range ledConsumers(js, v.Name) {
		pending += float64(c.NumPending)
		unacknowledged += float64(c.NumAckPending)
		redelivered += float64(c.NumRedelivered)
	}
	write("gauge", "nats_consumer_pending_messages", pending)
	write("gauge", "nats_consumer_unacknowledged_messages", unacknowledged)
	write("gauge", "nats_consumer_redelivered_messages", redelivered)
}

// ledConsumers leaves out the copies of a consumer, so that a sum over a cluster counts each once.
func ledConsumers(js *server.JSInfo, self string) (led []*server.ConsumerInfo) {
	for _, account := range js.AccountDetails {
		for _, stream := range account.Streams {
			for _, c := range stream.Consumer {
				if c.Cluster == nil || c.Cluster.Leader == self {
					led = append(led, c)
				}
			}
		}
	}
	return led
}
