package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/launcher"
	"github.com/perfrun/perfrun/report"
)

// retryPause gives an engine that stumbled a moment to recover.
const retryPause = time.Second

// Carried is a run that was tried. Either Result or Err is set.
type Carried struct {
	runs.Run
	// Discarded says why each earlier attempt was; the first is in attempts/1.
	Discarded []string
}

// Status is the result's, and without one what kept it from being written.
func (c Carried) Status() string {
	switch {
	case c.Result != nil:
		return c.Result.Status
	case exit.Code(c.Err) == exit.Interrupted:
		return result.Interrupted
	}
	return result.Error
}

// Cause is the first reason that the run did not pass.
func (c Carried) Cause() string {
	switch {
	case c.Err != nil:
		return c.Err.Error()
	case c.Result != nil && len(c.Result.Problems) > 0:
		return c.Result.Problems[0].Message
	}
	return ""
}

// Carry makes one run, and tries again up to retries times while perfrun itself
// cannot carry it out. With retries, options.Output must be set.
func Carry(ctx context.Context, options launcher.Options, retries int) Carried {
	if retries == 0 {
		return launch(ctx, options)
	}
	// Every attempt starts out discarded, so that none is ever seen as the result before it is chosen.
	dir := options.Output
	var discarded []string
	for attempt := 1; ; attempt++ {
		options.Output = filepath.Join(dir, runs.Attempts, strconv.Itoa(attempt))
		c := launch(ctx, options)
		if c.Status() == result.Error && exit.Code(c.Err) != exit.BadInput && attempt <= retries {
			_, _ = fmt.Fprintf(options.Progress, "attempt %d of %d could not be carried out: %s\n", attempt, retries+1, termtext.Line(c.Cause()))
			select {
			case <-time.After(retryPause):
				discarded = append(discarded, c.Cause())
				continue
			case <-ctx.Done():
			}
		}
		c.Dir, c.Discarded = dir, discarded
		if err := c.publish(options.Output); err != nil {
			c.Result, c.Err = nil, errors.Join(c.Err, fmt.Errorf("cannot move the run out of %s: %w", options.Output, err))
		}
		return c
	}
}

func launch(ctx context.Context, options launcher.Options) (c Carried) {
	outcome, err := launcher.Run(ctx, options)
	if c.Dir, c.Err = outcome.Dir, err; err == nil {
		c.Result, c.Err = result.Read(outcome.Dir)
	}
	return c
}

// publish moves the chosen attempt into the run's directory, its result last.
func (c Carried) publish(attempt string) error {
	if c.Result != nil && len(c.Discarded) > 0 {
		c.Result.Warnings = append(c.Result.Warnings, result.Warningf(result.KindRetried, "", "this is attempt %d; perfrun could not carry out the earlier ones, which are in %s/", len(c.Discarded)+1, runs.Attempts))
		if err := errors.Join(result.Write(attempt, c.Result), report.Write(attempt)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(attempt)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	move := func(name string) error { return os.Rename(filepath.Join(attempt, name), filepath.Join(c.Dir, name)) }
	for _, entry := range entries {
		if entry.Name() != result.File {
			err = errors.Join(err, move(entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	if err := move(result.File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(attempt)
	_ = os.Remove(filepath.Dir(attempt)) // stays if it holds discarded attempts
	return nil
}
