// Package launcher carries out one run of a scenario.
package launcher

import (
	"cmp"
	"context"
	"io"

	"github.com/perfrun/perfrun/internal/exit"
)

// Options are the flags of perfrun run. The zero value of each is its default.
type Options struct {
	// Scenario is a shipped name or a file.
	Scenario     string
	Extends, Set []string

	Engine                     string // auto, local, docker or kubernetes
	KubeContext, KubeNamespace string
	Pull                       string // never, missing or always
	ImageVariant               string // alpine or wolfi
	// Agent is a perfrun binary to run in the components. Without it, a program other than
	// perfrun itself uses the perfrun on PATH, and Run returns an error if there is none.
	Agent         string
	AsyncProfiler string

	// Output is the run directory, which must be new or empty.
	Output   string
	KeepLogs bool
	Labels   map[string]string
	// Checkout is a folder inside the git checkout whose revision is recorded.
	Checkout string
	// Progress receives progress and warnings.
	Progress io.Writer
}

// Outcome is how a run ended, and where its files are.
type Outcome struct {
	Dir    string
	Status string // as in result.json
}

// Run carries out the run and writes its directory. A run that fails is an
// Outcome; the error is for bad input, or a directory that cannot be written.
func Run(ctx context.Context, options Options) (Outcome, error) {
	r, err := prepare(ctx, options)
	if err != nil {
		return Outcome{}, err
	}
	defer r.display.Close()

	live, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort, r.lingering = abort, outlast(live, lastWordsTimeout)
	release := reserve(r.dir)
	defer context.AfterFunc(ctx, func() {
		r.say("interrupted: saving the evidence and cleaning up; a second Ctrl-C skips that")
	})()
	var refusal error
	for _, step := range []func(context.Context) error{r.start, r.connect, r.warmUp, r.measure, r.drain} {
		if err := step(live); err != nil {
			// Some input can be judged only in a component's image.
			if exit.Code(err) == exit.BadInput {
				refusal = exit.Inputf("%s", r.loaded.Mask(err.Error()))
			}
			r.explain(ctx, live, err)
			break
		}
	}

	// Evidence is kept and components are removed however the run ended.
	after := context.WithoutCancel(ctx)
	r.collect(after)
	r.cleanUp(after)
	release()
	r.judge(after, ctx.Err() != nil)
	return Outcome{Dir: r.dir, Status: r.result.Status}, cmp.Or(r.write(), refusal)
}
