package kubernetes

import (
	"context"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// Flows reads the pod's interfaces, and starts no process for it.
func (i *instance) Flows(ctx context.Context) (map[string]measure.Flow, error) {
	s, err := i.current()
	if err != nil {
		return nil, err
	}
	text, err := s.shell.run(ctx, `while read -r line; do echo "$line"; done </proc/net/dev`)
	if err != nil {
		return nil, err
	}
	return engine.ParseInterfaces(text)
}
