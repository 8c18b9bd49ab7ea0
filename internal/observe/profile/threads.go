package profile

import (
	"context"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/recording"
)

// viewsByThread reads a recording's plain views again with their threads, which only their pages have.
func viewsByThread(ctx context.Context, path string) map[recording.View]*pprof.Profile {
	// Threads multiply the stacks. If that makes too many, the pages go without them.
	profiles, _, _ := recording.Profiles(ctx, path, recording.ProfileOptions{ByThread: true})
	return profiles
}
