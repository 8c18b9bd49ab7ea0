package drivertest

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/scenario"
)

type keyedByDevice struct{ driver.Driver }

func (keyedByDevice) Key(device uint32) uint32 { return device }

func TestRecordSeesPlantedFaults(t *testing.T) {
	record := newRecord(scenario.Workload{Topics: 1, Applications: 1}, keyedByDevice{})
	handle := record.handler(0, 0)
	deliver := func(token uint64, key uint32) {
		handle([]driver.Delivery{{Key: key, Body: binary.BigEndian.AppendUint64(nil, token)}})
	}
	for token := range uint64(4) {
		record.sent(token, 8)
	}
	for token := range uint64(3) {
		record.complete(token, driver.Acknowledged, nil)
	}
	deliver(2, 0)
	deliver(1, 0)
	deliver(1, 0)
	if c := record.Counts(); c.Open != 1 || c.Missing != 1 || c.OutOfOrder != 1 || c.Duplicates != 1 || len(c.Breaches) != 0 {
		t.Fatalf("%+v", c)
	}
	record.complete(3, driver.Failed, errors.New("refused"))
	deliver(3, 0)                                // though it failed
	record.complete(0, driver.Acknowledged, nil) // a second outcome
	deliver(0, 7)                                // under another key
	record.forbid([2]int{0, 0})
	deliver(2, 0) // after Close
	if breaches := record.Counts().Breaches; len(breaches) != 4 {
		t.Errorf("want 4 breaches: %q", breaches)
	}
}

func TestOneStalledDeviceIsNotProgressOfAll(t *testing.T) {
	record := newRecord(scenario.Workload{Topics: 1, Applications: 1}, keyedByDevice{})
	if record.allAcknowledged(record.nextTokens()) {
		t.Error("with nothing sent")
	}
	const healthy, stalled = 1 << 32, 2 << 32
	for _, token := range []uint64{healthy + 1, stalled + 1} {
		record.sent(token, 8)
		record.complete(token, driver.Acknowledged, nil)
	}
	next := record.nextTokens()
	record.sent(healthy+2, 8)
	record.sent(stalled+2, 8)
	record.complete(healthy+2, driver.Acknowledged, nil)
	if record.allAcknowledged(next) {
		t.Error("while a send is open")
	}
	record.complete(stalled+2, driver.Acknowledged, nil)
	if !record.allAcknowledged(next) {
		t.Error("want progress once both are acknowledged")
	}
}
