package launcher

import (
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/memory"
	"github.com/perfrun/perfrun/internal/observe/profile"
)

// newObservers lists what watches the components, in the order that they are called.
func newObservers(options Options) []observe.Observer {
	return []observe.Observer{profile.New(profile.Options{AsyncProfiler: options.AsyncProfiler}), memory.New()}
}
