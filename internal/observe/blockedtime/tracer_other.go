//go:build !linux

package blockedtime

import (
	"errors"

	"github.com/perfrun/perfrun/internal/result"
)

var errNotLinux = errors.New("eBPF needs perfrun itself to run on Linux")

// A Tracer cannot be started on this system.
type Tracer struct{}

// Check says why Start would fail.
func Check() error { return errNotLinux }

// Start fails.
func Start() (*Tracer, error) { return nil, errNotLinux }

// Watch fails.
func (*Tracer) Watch([]int) error { return errNotLinux }

// Stop fails.
func (*Tracer) Stop() (*result.Blocked, error) { return nil, errNotLinux }
