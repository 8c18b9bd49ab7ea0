// Command agent does what an engine itself asks of perfrun: it holds a lease or disks, or is a reaper.
package main

import (
	"context"
	"os"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/local"
	"github.com/perfrun/perfrun/internal/engine/loopfs"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == local.ReaperArgument {
		_ = local.Reap()
		return
	}
	if len(os.Args) == 2 && os.Args[1] == engine.DiskHelperArgument {
		_ = loopfs.Serve(context.Background(), os.Stdin, os.Stdout)
		return
	}
	engine.HoldLease(context.Background(), os.Stdin)
}
