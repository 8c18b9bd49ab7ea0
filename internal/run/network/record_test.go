package network

import (
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/agent/impair"
	"github.com/perfrun/perfrun/internal/result"
)

func TestLatePingsAreNoLatePacketsOfAnIdleLink(t *testing.T) {
	r := record{rule: Rule{Effect: impair.Effect{Shape: impair.Shape{Delay: time.Millisecond}}}}
	got := r.describe(impair.Queue, map[string]map[int]impair.Counts{"broker": {0: {Late: 14, MostLate: time.Second}}})
	if *got.Packets != (result.Packets{}) {
		t.Errorf("%+v", got.Packets)
	}
}
