package loader

import (
	"io/fs"
	"os"
	"strings"
	"sync"
)

// pipes holds what each pipe gave, by path. A scenario is loaded to check it and
// again for every run, and a pipe can be read only once.
var pipes sync.Map

// descriptor reports whether the path names an open file of this process, as <(...) does. It has no folder or name of its own.
func descriptor(path string) bool {
	return path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

func (s source) piped() bool {
	if s.shipped {
		return false
	}
	info, err := os.Stat(s.path)
	return descriptor(s.path) || err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// read returns at most one byte more than limit.
func (s source) read(limit int) ([]byte, error) {
	if !s.piped() {
		return s.readFile(limit)
	}
	once, _ := pipes.LoadOrStore(s.path, sync.OnceValues(func() ([]byte, error) { return s.readFile(limit) }))
	return once.(func() ([]byte, error))()
}
