// Package natsserver runs the NATS server that is built into perfrun.
package natsserver

import (
	"context"
	"flag"
	"fmt"
	"net/http"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/perfrun/perfrun/internal/agent/gomem"
	"github.com/perfrun/perfrun/internal/agent/goprof"
)

// Run serves with nats-server's own flags until the context ends.
func Run(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("nats-server", flag.ContinueOnError)
	options, err := server.ConfigureOptions(flags, args, server.PrintServerAndExit, flags.Usage, server.PrintTLSHelpAndDie)
	if err != nil {
		return fmt.Errorf("nats-server: %w", err)
	}
	// The port of --profile serves http.DefaultServeMux.
	http.Handle(goprof.Prefix, &goprof.Handler{})
	http.HandleFunc(gomem.Path, gomem.Serve)
	options.NoSigs = true
	nats, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("nats-server: %w", err)
	}
	http.Handle("/metrics", metricsPage{nats})
	nats.ConfigureLogger()
	nats.Start()
	defer context.AfterFunc(ctx, nats.Shutdown)()
	nats.WaitForShutdown()
	return nil
}
