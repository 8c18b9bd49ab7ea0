package faults

import (
	"context"
	"fmt"

	"github.com/perfrun/perfrun/internal/scenario"
)

type execute struct {
	Target  string   `json:"exec" doc:"Run a command in this component or replica"`
	Command []string `json:"command,omitempty" doc:"the program and its arguments, which must exit 0"`
	asking
}

func (e *execute) Occupies() scenario.Occupation {
	return scenario.Occupation{Target: e.Target, Part: scenario.Service}
}

func (e *execute) Templates() map[string]string {
	words := map[string]string{}
	for i, word := range e.Command {
		words[fmt.Sprintf("command[%d]", i)] = word
	}
	return words
}

func (e *execute) Validate(c Check) {
	if len(e.Command) == 0 || e.Command[0] == "" {
		c.Refuse(c.Path+".command", "exec needs a command, such as command: [sh, -c, sync]")
	}
}

func (e *execute) Apply(ctx context.Context, t Target) error {
	output, err := e.ask(ctx, func(ctx context.Context) (string, error) { return t.Run(ctx, e.Command) })
	if err != nil {
		return fmt.Errorf("in %s: %w", t.Name, err)
	}
	note := fmt.Sprintf("%s exited with 0 in %s", e.Command[0], t.Name)
	if output != "" {
		note += fmt.Sprintf(", and its output ended with %q", output)
	}
	t.Note(note)
	return nil
}
