package session

import (
	"crypto/rand"
	"os"
)

// reservedBytes holds the result and the report of all but the largest runs.
const reservedBytes = 2 << 20

// reserve sets disk space aside until release is called, so that a run that fills
// the disk can still say so. The file has no name, so nothing can leave it behind.
func reserve(dir string) (release func()) {
	file, err := os.CreateTemp(dir, ".reserve")
	if err != nil {
		return func() {}
	}
	_ = os.Remove(file.Name())
	filling := make([]byte, reservedBytes)
	_, _ = rand.Read(filling) // a file system that compresses would keep no room for zeros
	if _, err := file.Write(filling); err != nil {
		_ = file.Truncate(0) // the run needs what little there is
	}
	return func() { _ = file.Close() }
}
