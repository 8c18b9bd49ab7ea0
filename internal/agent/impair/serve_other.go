//go:build !linux

package impair

import (
	"context"
	"errors"
	"io"
)

// Serve needs Linux, which every container has.
func Serve(context.Context, io.Reader, io.Writer) error {
	return errors.New("the network helper runs only on Linux")
}
