package main

import (
	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/agent/natsserver"
)

func newNATSServerCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "nats-server [FLAG]...",
		Short:              "Be the built-in NATS server",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(cmd *cobra.Command, args []string) error { return natsserver.Run(cmd.Context(), args) },
	}
}
