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

func TestLedgerSeesPlantedFaults(t *testing.T) {
	ledger := newLedger(scenario.Workload{Topics: 1, Applications: 1}, keyedByDevice{})
	handle := ledger.handler(0, 0)
	deliver := func(token uint64, key uint32) {
		handle([]driver.Delivery{{Key: key, Body: binary.BigEndian.AppendUint64(nil, token)}})
	}
	for token := range uint64(4) {
		ledger.sent(token, 8)
	}
	for token := range uint64(3) {
		ledger.complete(token, driver.Acknowledged, nil)
	}
	deliver(2, 0)
	deliver(1, 0)
	deliver(1, 0)
	if c := ledger.Counts(); c.Open != 1 || c.Missing != 1 || c.OutOfOrder != 1 || c.Duplicates != 1 || len(c.Breaches) != 0 {
		t.Fatalf("%+v", c)
	}
	ledger.complete(3, driver.Failed, errors.New("refused"))
	deliver(3, 0)                                // though it failed
	ledger.complete(0, driver.Acknowledged, nil) // a second outcome
	deliver(0, 7)                                // under another key
	ledger.forbid([2]int{0, 0})
	deliver(2, 0) // after Close
	if breaches := ledger.Counts().Breaches; len(breaches) != 4 {
		t.Errorf("want 4 breaches: %q", breaches)
	}
}

func TestOneStalledDeviceIsNotProgressOfAll(t *testing.T) {
	ledger := newLedger(scenario.Workload{Topics: 1, Applications: 1}, keyedByDevice{})
	if ledger.allAcknowledged(ledger.nextTokens()) {
		t.Error("with nothing sent")
	}
	const healthy, stalled = 1 << 32, 2 << 32
	for _, token := range []uint64{healthy + 1, stalled + 1} {
		ledger.sent(token, 8)
		ledger.complete(token, driver.Acknowledged, nil)
	}
	next := ledger.nextTokens()
	ledger.sent(healthy+2, 8)
	ledger.sent(stalled+2, 8)
	ledger.complete(healthy+2, driver.Acknowledged, nil)
	if ledger.allAcknowledged(next) {
		t.Error("while a send is open")
	}
	ledger.complete(stalled+2, driver.Acknowledged, nil)
	if !ledger.allAcknowledged(next) {
		t.Error("want progress once both are acknowledged")
	}
}
