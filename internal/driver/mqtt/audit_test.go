package mqtt

import (
	"errors"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/driver/drivertest"
)

func TestAuditTellsAFullQueueFromLoss(t *testing.T) {
	t.Parallel()
	broker, proxy := startMosquitto(t, "max_queued_messages 100", map[string]string{})
	load := workload(proxy.Address, "5", 1, 2)
	load.Audit = new(true)
	stored := func(messages int, meanwhile func()) drivertest.Stored {
		r := drivertest.Start(t, Open, load)
		r.Send(messages)
		r.Outcomes()
		r.Close()
		meanwhile()
		return r.ReadBack(time.Minute)
	}
	if s := stored(90, func() {}); s.Err != nil || s.Missing+s.Damaged+len(s.Vanished) > 0 {
		t.Errorf("within the limit: %+v", s)
	}
	if s := stored(300, func() {}); !errors.As(s.Err, new(driver.LimitError)) || s.Missing == 0 {
		t.Errorf("above the limit: %+v", s)
	}
	if s := stored(90, func() { broker.Restarter("KILL")(t, func() {}) }); s.Err != nil || s.Missing != 90 || len(s.Vanished) != 1 {
		t.Errorf("after a kill: %+v", s)
	}
}
