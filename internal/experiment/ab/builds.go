package ab

import (
	"context"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/experiment/build"
)

// builds makes each revision once, and only when a run needs it.
type builds struct {
	build.Workspace
	revisions map[string]build.Revision // by name: all that this or a killed process may have built
	products  map[string]build.Product  // nil until the workspace is open
}

func (b *builds) note(sides [2]*side) {
	if b.revisions == nil {
		b.revisions = map[string]build.Revision{}
	}
	for _, s := range sides {
		b.revisions[s.revision().Name] = s.revision()
	}
}

func (b *builds) make(ctx context.Context, sides [2]*side) (err error) {
	if b.products == nil {
		b.remove(ctx)
		if err := b.Open(); err != nil {
			return err
		}
		b.products = map[string]build.Product{}
	}
	for _, s := range sides {
		revision := s.revision()
		product, built := b.products[revision.Name]
		if !built && s.commit != "" {
			if product, err = b.Build(ctx, revision); err != nil {
				return BuildError{s.commit, err}
			}
		}
		b.products[revision.Name], s.product = product, product
	}
	return nil
}

func (b *builds) remove(ctx context.Context) {
	b.Remove(ctx, slices.Collect(maps.Values(b.revisions))...)
}

// BuildError is a commit that gave nothing to run.
type BuildError struct {
	Commit string
	Err    error
}

func (e BuildError) Error() string { return e.Err.Error() }
func (e BuildError) Unwrap() error { return e.Err }
