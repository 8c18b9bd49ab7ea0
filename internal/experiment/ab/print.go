package ab

import (
	"io"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// say prints one line of progress.
func (e *Experiment) say(format string, args ...any) {
	termtext.Say(e.stderr, format, args...)
}

// publish prints the comparison and writes it into the directory. Its error carries the exit code.
func (e *Experiment) publish(stdout io.Writer, comparison *compare.Comparison) error {
	if summary, err := comparison.Render(compare.Markdown, false); err == nil {
		batch.AddStepSummary(summary, e.stderr)
	}
	return comparison.Publish(stdout, e.stderr, e.Format, e.dir)
}
