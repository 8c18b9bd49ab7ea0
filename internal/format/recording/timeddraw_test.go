package recording

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
)

func TestAWaitCountsForItsPartInASelection(t *testing.T) {
	request := DrawRequest{Path: jfrtest.File(t, waitEvents()), View: OffCPU}
	selection := Selection{From: At(jfrtest.Start.Add(time.Second)), To: At(jfrtest.Start.Add(2 * time.Second))}
	draw := func(format string, out io.Writer) {
		request.Format = format
		write, _, _, err := DrawSelection(t.Context(), request, selection)
		if err != nil || write(out) != nil {
			t.Fatalf("%s: %v", format, err)
		}
	}
	var out strings.Builder
	draw("html", io.Discard)
	draw("collapsed", &out)
	if got := out.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "a.B.lock") || !strings.HasSuffix(got, " 1000000000\n") {
		t.Errorf("one second of a wait of three gave %q", got)
	}
}
