package message

import (
	"bytes"
	"testing"
)

func TestDamageAnywhereIsNotTakenForAStrangersMessage(t *testing.T) {
	body, run := make([]byte, 64), RunTag("run")
	(&Header{Run: run, Sequence: 1}).Seal(body)
	for i := range body {
		damaged := bytes.Clone(body)
		if damaged[i] ^= 0x10; !OfRun(damaged, run) || OfRun(damaged, RunTag("other")) {
			t.Errorf("with byte %d damaged", i)
		}
		if OfRun(body[:i], run) != (i >= 8) || OfRun(bytes.Repeat([]byte{byte(i)}, i), run) {
			t.Errorf("with %d bytes", i)
		}
	}
}
