// Package property runs property tests on the same cases every time.
package property

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// Flags are parsed after this, so -rapid.seed=0 still draws new cases.
func init() {
	if os.Getenv("RAPID_SEED") == "" {
		_ = flag.Set("rapid.seed", "1") // rapid has defined it
	}
}

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
