package logs

import (
	"fmt"
	"io"
	"os"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// A log keeps its first headBytes, and from one to two times tailBytes of its end.
const (
	headBytes = 64 << 20
	tailBytes = 16 << 20
)

// capped is a file that loses its middle. It does so as it grows, so a killed launcher leaves both ends too.
type capped struct {
	file       *os.File
	head, tail int64

	size, written int64
}

func (c *capped) Write(data []byte) (int, error) {
	n, err := c.file.WriteAt(data, c.size)
	c.size += int64(n)
	c.written += int64(n)
	if err == nil && c.size > c.head+2*c.tail {
		err = c.dropMiddle()
	}
	return n, err
}

func (c *capped) dropMiddle() error {
	dropped := c.written - c.head - c.tail
	note := fmt.Sprintf("\n[perfrun left out %s of this log here: %d bytes]\n", metric.Bytes.Format(float64(dropped)), dropped)
	to := io.NewOffsetWriter(c.file, c.head)
	if _, err := io.WriteString(to, note); err != nil {
		return err
	}
	if _, err := io.Copy(to, io.NewSectionReader(c.file, c.size-c.tail, c.tail)); err != nil {
		return err
	}
	c.size = c.head + int64(len(note)) + c.tail
	return c.file.Truncate(c.size)
}
