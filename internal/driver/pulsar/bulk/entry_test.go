package bulk

import (
	"bytes"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

// stored returns the entry of a frame that sends the messages.
func stored(t rapid.TB, batched bool, messages ...driver.Message) []byte {
	e := newEntry(messages[0].Device)
	for _, message := range messages {
		if batched {
			e.addToBatch(message)
		} else {
			e.payload, e.tokens = message.Body, []uint64{0}
		}
	}
	var sent command
	frame, rest, ok := cutSized(format{batched: batched, keyed: !batched}.appendSend(nil, 7, "name", e))
	if err := sent.parse(frame); !ok || len(rest) > 0 || err != nil || sent.kind != kindSend || sent.number[1] != 7 {
		t.Fatalf("the frame does not parse: %v, %+v", err, sent)
	}
	return sent.entry
}

func TestAnEntryIsReadAsItWasWritten(t *testing.T) {
	message := rapid.Custom(func(t *rapid.T) driver.Message {
		return driver.Message{Device: rapid.Uint32().Draw(t, "device"), Body: rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "body")}
	})
	property.Check(t, func(t *rapid.T) {
		messages, batched := rapid.SliceOfN(message, 1, 20).Draw(t, "messages"), rapid.Bool().Draw(t, "batched")
		if !batched {
			messages = messages[:1]
		}
		data := stored(t, batched, messages...)
		got, permits, err := readEntry(nil, 3, data)
		if err != nil || permits != len(messages) || len(got) != len(messages) {
			t.Fatalf("%d deliveries for %d permits: %v", len(got), permits, err)
		}
		for i, want := range messages {
			if got[i].Topic != 3 || got[i].Key != want.Device || !bytes.Equal(got[i].Body, want.Body) {
				t.Fatalf("message %d is %+v", i, got[i])
			}
		}
		data[rapid.IntRange(len(checksumMagic), len(data)-1).Draw(t, "damaged")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		if got, _, err := readEntry(nil, 3, data); err == nil || len(got) > 0 {
			t.Fatalf("a damaged entry gave %d deliveries: %v", len(got), err)
		}
	})
}

func TestACompressedEntryIsNamed(t *testing.T) {
	metadata := proto{}.number(8, 1).number(11, 40)
	got, permits, err := readEntry(nil, 0, append([]byte{0, 0, 0, byte(len(metadata))}, metadata...))
	if len(got) > 0 || permits != 40 || !errors.Is(err, errCompressed) {
		t.Errorf("%d deliveries for %d permits: %v", len(got), permits, err)
	}
}

func FuzzFrame(f *testing.F) {
	for _, batched := range []bool{true, false} {
		// Without its checksum, so that mutations get past it.
		data := stored(f, batched, driver.Message{Device: 12, Body: []byte("body")})[len(checksumMagic)+4:]
		f.Add(append(appendCommand(nil, kindMessage, proto{}.number(1, 0), len(data))[4:], data...))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		var c command
		if c.parse(frame) != nil {
			return
		}
		got, permits, err := readEntry(nil, 0, c.entry)
		if permits < 1 || len(got) > permits || err == nil && len(got) != permits || 4*len(got) > len(frame) {
			t.Errorf("%d deliveries for %d permits from %d B: %v", len(got), permits, len(frame), err)
		}
	})
}
