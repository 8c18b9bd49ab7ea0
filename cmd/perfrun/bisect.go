package main

import (
	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/experiment/bisect"
)

func newBisectCommand() *cobra.Command {
	var options bisect.Options
	cmd := &cobra.Command{
		Use:   "bisect SCENARIO --good REV --bad REV",
		Short: "Find the commit that made a scenario worse",
		Long: `Compare the two ends as perfrun ab would, and then search the commits between
them for the first that has the regression. That commit is confirmed against its
parent. Commits that do not build are skipped, and your checkout is not touched.

Exit 0 means that a commit was confirmed, and exit 1 that none was.
To resume an interrupted search, repeat the command with its --output.`,
		Example: `  perfrun bisect perf.yaml --good v1.2 --bad main
  perfrun bisect perf.yaml --good HEAD~40 --bad HEAD --gate latency.p50`,
		Args: usage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			catchBrokenPipe()
			options.Launch.Scenario = args[0]
			return bisect.Run(cmd.Context(), options, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Good, "good", "", "a `REVISION` without the regression")
	flags.StringVar(&options.Bad, "bad", "", "a later `REVISION` that has it")
	addExperimentFlags(cmd, &options.Options)
	options.Compare.Gates.AddFlag(flags)
	options.Compare.MinEffect.AddFlag(flags)
	flags.Var(&options.Format, "format", "what to print: text (the default) or json")
	return cmd
}
