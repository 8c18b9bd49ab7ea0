package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/run/provenance"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print perfrun's version",
		Args:  usage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), versionLine())
			return err
		},
	}
}

func versionLine() string {
	return fmt.Sprintf("perfrun %s (%s, %s/%s)", provenance.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
