package main

import (
	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/observe/imagejob"
)

func newImageJobCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "image-job REQUEST",
		Aliases: []string{"inside"},
		Short:   "Do one job for the launcher within a component's image",
		Hidden:  true,
		Args:    usage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return imagejob.Serve(cmd.Context(), args[0], cmd.OutOrStdout())
		},
	}
}
