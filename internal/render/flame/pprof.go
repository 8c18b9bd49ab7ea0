package flame

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// maxPprofBytes is the limit after unpacking. Go's profiles take a few megabytes.
const maxPprofBytes = 128 << 20

// ReadPprof reads and checks a pprof file, gzipped or not.
func ReadPprof(path string) (*profile.Profile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	buffered := bufio.NewReader(file)
	var stream io.Reader = buffered
	if start, _ := buffered.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		if stream, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxPprofBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(data) > maxPprofBytes {
		return nil, fmt.Errorf("%s is larger than the %s that a pprof file may have", path, metric.Bytes.Format(maxPprofBytes))
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a pprof profile: %w", path, err)
	}
	return p, nil
}
