package main

import (
	"github.com/spf13/cobra"

	"github.com/perfrun/perfrun/internal/scenario/loader"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Example: `  perfrun schema > perfrun.schema.json
  # Then start a scenario with this line:
  # yaml-language-server: $schema=perfrun.schema.json`,
		Args: usage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := loader.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
