package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/agent/host"
	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/driver/drivers/linked"
)

func newAgentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Be perfrun inside a component", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:   "hold",
		Short: "Keep the component up until it is told to stop",
		Run:   func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}, &cobra.Command{
		Use:   "serve",
		Short: "Answer the launcher on the standard streams",
		RunE: func(cmd *cobra.Command, _ []string) error {
			// What a library prints must not land among the frames.
			frames := os.Stdout
			os.Stdout = os.Stderr
			return agent.Serve(cmd.Context(), os.Stdin, frames, agent.Options{Open: linked.Open, Clock: clock.New(), Host: host.Process{}})
		},
	}, &cobra.Command{
		Use:   "network",
		Short: "Impair the packets of this network namespace, as the launcher says on the standard streams",
		RunE:  func(cmd *cobra.Command, _ []string) error { return impair.Serve(cmd.Context(), os.Stdin, os.Stdout) },
	}, &cobra.Command{
		Use:   "dial HOST:PORT",
		Short: "Join the standard streams to a TCP connection",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return host.Dial(cmd.Context(), args[0], os.Stdin, os.Stdout)
		},
	})
	return cmd
}
