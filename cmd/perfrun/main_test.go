package main

import (
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/engine/agentbinary"
)

func TestThisTestBinaryIsNotTakenForPerfrun(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if path, err := agentbinary.Executable(t.Context(), agentbinary.Request{}); err == nil || !strings.Contains(err.Error(), "not perfrun") {
		t.Errorf("%q, %v", path, err)
	}
}
