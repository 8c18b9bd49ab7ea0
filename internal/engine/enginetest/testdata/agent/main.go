// Command agent does what an engine itself asks of perfrun: it holds a lease, or is a reaper.
package main

import (
	"context"
	"os"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/local"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == local.ReaperArgument {
		_ = local.Reap()
		return
	}
	engine.HoldLease(context.Background(), os.Stdin)
}
