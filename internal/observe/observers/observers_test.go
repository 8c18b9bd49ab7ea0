package observers

import (
	"testing"

	"github.com/perfrun/perfrun/internal/observe/observetest"
)

func TestEachObserverConforms(t *testing.T) {
	for _, definition := range All {
		t.Run(definition.Name, func(t *testing.T) { observetest.Check(t, definition) })
	}
}
