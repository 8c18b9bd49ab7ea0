// Package observers has the table of what watches a run's components.
package observers

import (
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/memory"
	"github.com/perfrun/perfrun/internal/observe/profile"
	"github.com/perfrun/perfrun/internal/observe/scheduler"
	"github.com/perfrun/perfrun/internal/observe/scrape"
)

// All lists the observers in the order that they are called.
var All = observe.Table{
	profile.Definition,
	memory.Definition,
	scrape.Definition,
	scheduler.Definition, // last, since it takes what follows its End for rest
}
