package host

import (
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/agent/goprof"
)

func TestADebugErrorLeavesOutTheQuery(t *testing.T) {
	_, err := Process{}.Debug(t.Context(), goprof.Begin+"?stream=hunter2")
	if err == nil || !strings.Contains(err.Error(), goprof.Begin) || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}
