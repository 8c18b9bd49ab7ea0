// Command agent does the one thing that an engine itself asks of perfrun: it holds a lease.
package main

import (
	"context"
	"os"

	"github.com/perfrun/perfrun/internal/engine"
)

func main() { engine.HoldLease(context.Background(), os.Stdin) }
