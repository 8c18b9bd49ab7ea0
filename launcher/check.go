package launcher

import (
	"context"
	"io"
	"os"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/observe/observers"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/progress"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

// Check returns the error for bad input that Run would, apart from Output, and
// starts and writes nothing. It names the engine that Run would use, or none if
// that cannot be reached.
func Check(ctx context.Context, options Options) (engine string, err error) {
	if err := options.normalise(); err != nil {
		return "", exit.Input(err)
	}
	loaded, err := loader.Load(options.Scenario, loader.Options{Extends: options.Extends, Set: options.Set, Environ: os.Environ(), Metrics: observers.All.Metrics})
	if err != nil {
		return "", exit.Input(err)
	}
	r := &run{options: options, loaded: loaded, scenario: loaded.Scenario, clock: clock.New(), display: progress.New(io.Discard), result: &result.Result{}}
	defer r.display.Close()
	if err := r.chooseEngine(ctx); err != nil || r.engine == nil {
		return "", err
	}
	_ = r.engine.Close() // nothing was opened on it
	return r.result.Engine, nil
}
