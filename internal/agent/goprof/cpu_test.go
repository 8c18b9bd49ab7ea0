package goprof

import (
	"io"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

var sink int

//go:noinline
func spin() {
	for i := range 300_000_000 {
		sink += i
	}
}

// The profile is read through a link into the runtime, so this is the test to watch when Go is upgraded.
func TestCPUSamplesKeepTheirTimes(t *testing.T) {
	c, err := startCPUProfile()
	if err != nil {
		t.Fatal(err)
	}
	time.Sleep(200 * time.Millisecond)
	from := time.Since(c.started)
	spin()
	to := time.Since(c.started)
	content, times := c.stop()
	p, err := profile.ParseData(content)
	if err != nil {
		t.Fatal(err)
	}
	found := 0
	for i, sample := range p.Sample {
		if !strings.HasSuffix(sample.Location[0].Line[0].Function.Name, ".spin") {
			continue
		}
		for _, millis := range times[i] {
			if found++; time.Duration(millis)*time.Millisecond < min(from, 200*time.Millisecond) || time.Duration(millis)*time.Millisecond > to {
				t.Errorf("a sample at %d ms, of work from %s to %s", millis, from, to)
			}
		}
	}
	if found == 0 {
		t.Errorf("no sample is of spin:\n%s", p)
	}
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Errorf("the next profile cannot start: %v", err)
	}
	pprof.StopCPUProfile()
}
