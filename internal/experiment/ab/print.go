package ab

import (
	"fmt"
	"io"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// printer is where an experiment's progress and comparison go.
type printer struct {
	stdout, stderr io.Writer
	format         compare.Format
}

// say prints one line of progress.
func (p printer) say(format string, args ...any) {
	_, _ = fmt.Fprintln(p.stderr, termtext.Line(fmt.Sprintf(format, args...)))
}

// publish prints the comparison and writes it into dir. Its error carries the exit code.
func (p printer) publish(comparison *compare.Comparison, dir string) error {
	if summary, err := comparison.Render(compare.Markdown, false); err == nil {
		batch.AddStepSummary(summary, p.stderr)
	}
	return comparison.Publish(p.stdout, p.stderr, p.format, dir)
}
