package kubernetes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// followLog copies a container's log as it is written, because the kubelet
// keeps only its end and an evicted pod none. It resumes a broken stream.
func (i *instance) followLog(ctx context.Context, container string) {
	if i.spec.Log == nil {
		return
	}
	copier := &logCopier{to: i.spec.Log}
	for failures := 0; ; {
		before := i.state()
		_, exited := before.exit(container)
		err := i.streamLog(ctx, container, copier)
		// Only a stream that began after the exit is sure to have reached the end.
		if err == nil && exited {
			return
		}
		if exited {
			failures++
		}
		if failures == 3 || before.gone || ctx.Err() != nil {
			if err != nil && before.disruption() == "" && i.scope.life.Err() == nil {
				i.scope.notify(fmt.Sprintf("the log of %s may lack its end: %v", i.spec.Name, err))
			}
			return
		}
		pause, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = i.scope.pods.await(pause, i.pod, func(p podState) bool { return err == nil && !p.running(container) })
		cancel()
	}
}

func (i *instance) streamLog(ctx context.Context, container string, copier *logCopier) error {
	request := i.scope.engine.pods(http.MethodGet).Name(i.pod).SubResource("log").
		Param("container", container).Param("follow", "true").Param("timestamps", "true")
	if !copier.since.IsZero() {
		request.Param("sinceTime", copier.since.UTC().Format(time.RFC3339))
	}
	stream, err := request.Stream(ctx)
	if err != nil {
		return withFix(err)
	}
	defer func() { _ = stream.Close() }()
	return copier.copy(stream)
}

// logCopier drops the kubelet's timestamps, and the lines that a resumed stream repeats.
// Standard output and error are stamped apart, so the stamps are not quite in order.
type logCopier struct {
	to     io.Writer
	since  time.Time     // where to resume: a whole second, which is all that the kubelet takes
	copied map[int64]int // how many lines of each stamp from then on
}

// maxStampLag is how far behind the newest stamp a later line's may be.
const maxStampLag = 2 * time.Second

func (c *logCopier) copy(stream io.Reader) error {
	lines := bufio.NewReaderSize(stream, 64<<10)
	repeats := maps.Clone(c.copied)
	midLine, wanted := false, false
	for {
		part, err := lines.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return err // the next stream brings this line whole, unless it is past the buffer's size
		}
		if !midLine {
			stamp, text, _ := bytes.Cut(part, []byte(" "))
			// A line without a stamp is a remark of the kubelet's own.
			at, unstamped := time.Parse(time.RFC3339Nano, string(stamp))
			if wanted = unstamped == nil && repeats[at.UnixNano()] == 0; wanted {
				part = text
				c.note(at)
			} else if unstamped == nil {
				repeats[at.UnixNano()]--
			}
		}
		if wanted && len(part) > 0 {
			_, _ = c.to.Write(part) // the writer's owner reports its failures
		}
		if midLine = more; errors.Is(err, io.EOF) {
			return nil
		}
	}
}

func (c *logCopier) note(at time.Time) {
	if c.copied == nil {
		c.copied = map[int64]int{}
	}
	c.copied[at.UnixNano()]++
	if since := at.Add(-maxStampLag).Truncate(time.Second); since.After(c.since) {
		c.since = since
		maps.DeleteFunc(c.copied, func(stamp int64, _ int) bool { return stamp < since.UnixNano() })
	}
}
