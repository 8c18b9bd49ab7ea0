package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/summary"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/report"
)

func newReportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report RUN",
		Short: "Rebuild a run's index.html and README.md",
		Long:  "Rebuild a run's index.html and README.md from its result.json, samples.jsonl and recordings, and print its verdict.\nThe exit code is 0 once they are written, whatever the run's status.",
		Args:  usage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			if filepath.Base(dir) == result.File {
				dir = filepath.Dir(dir)
			}
			r, err := result.Read(dir)
			if err != nil {
				return exit.Input(err)
			}
			if err := report.Write(dir); err != nil {
				return err
			}
			summary.Print(cmd.OutOrStdout(), r, dir, termtext.WantsColor(cmd.OutOrStdout()))
			return nil
		},
	}
}
