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
	// A file system that compresses would keep no room for zeros. It looks at less than a block at a time.
	block := make([]byte, 256<<10)
	_, _ = rand.Read(block)
	for written := 0; written < reservedBytes && err == nil; written += len(block) {
		_, err = file.Write(block)
	}
	if err != nil {
		_ = file.Truncate(0) // the run needs what little there is
	}
	return func() { _ = file.Close() }
}
