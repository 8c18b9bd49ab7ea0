package message

import (
	"bytes"
	"compress/flate"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

func TestAnyDamageIsAFlaw(t *testing.T) {
	for _, parts := range []uint32{0, 3} {
		sent, body := Header{Intended: 1.8e18, Sequence: 1<<48 - 1, Run: 5, Device: 6, Size: 64, Parts: parts, Stage: 255}, make([]byte, 64)
		sent.Seal(body)
		var got Header
		if flaw := got.Open(body); flaw != Sound || got != sent {
			t.Fatalf("%v: %+v", flaw, got)
		}
		for bit := range len(body) * 8 {
			damaged := bytes.Clone(body)
			damaged[bit/8] ^= 1 << (bit % 8)
			if got.Open(damaged) == Sound || got.Open(body[:bit/8]) != WrongLength || got.Open(append(body, 0)) != WrongLength {
				t.Fatalf("damage at bit %d passed", bit)
			}
		}
	}
	if HeaderSize != scenario.MinPayload {
		t.Error("the smallest payload is not the header")
	}
}

func TestEachDeviceHasOneGatewayThatKnowsItsTopic(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		count := rapid.Int64Range(1, 40)
		l := NewLayout(count.Draw(t, "devices"), count.Draw(t, "gateways"), count.Draw(t, "topics"))
		sequences := make([]uint64, l.Devices)
		for gateway := range l.Gateways {
			for ordinal := range 2 * uint64(l.DevicesOf(gateway)) {
				device, sequence := l.Message(gateway, ordinal)
				if sequences[device]++; sequences[device] != sequence || !slices.Contains(l.TopicsOf(gateway), l.Topic(device)) {
					t.Fatalf("gateway %d sends device %d's %d", gateway, device, sequence)
				}
			}
		}
		if slices.Min(sequences) != 2 {
			t.Fatalf("sequences %v", sequences)
		}
	})
}

func TestAMixKeepsToItsWeights(t *testing.T) {
	p := NewPayloads(scenario.Workload{Payload: scenario.Payload{{Size: 32, Weight: 90}, {Size: 64, Weight: 9}, {Size: 99, Weight: 1}}})
	var counts [3]float64
	for ordinal := range uint64(1000) {
		counts[p.Class(3, ordinal)]++
	}
	if math.Abs(counts[0]-900) > 2 || math.Abs(counts[2]-10) > 2 {
		t.Errorf("counts %v", counts)
	}
}

func TestABatchCompressesToItsRandomShare(t *testing.T) {
	for _, share := range []float64{0, 0.25, 1} {
		p := NewPayloads(scenario.Workload{PayloadRandom: share})
		var packed bytes.Buffer
		packer, _ := flate.NewWriter(&packed, flate.DefaultCompression)
		content, offset := bytes.Repeat([]byte("old"), 400), 0
		for range 100 {
			offset = p.Fill(content, offset)
			_, _ = packer.Write(content)
		}
		_ = packer.Close()
		if ratio := float64(packed.Len()) / 120_000; math.Abs(ratio-share) > 0.03 {
			t.Errorf("a share of %v compresses to %v", share, ratio)
		}
	}
}

func TestAFileFillsMessagesRoundAndRound(t *testing.T) {
	p := NewPayloads(scenario.Workload{PayloadRandom: 1, PayloadFile: &scenario.File{Content: "abc"}})
	content := make([]byte, 8)
	p.Fill(content[4:], p.Fill(content[:4], p.Offset(1, 2)))
	if string(content) != "abcabcab" {
		t.Errorf("got %q", content)
	}
}

func FuzzOpen(f *testing.F) {
	for _, parts := range []uint32{0, 2} {
		body := make([]byte, 50)
		(&Header{Parts: parts}).Seal(body)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var h Header
		if h.Open(body) == Sound {
			again := bytes.Clone(body)
			if h.Seal(again); !bytes.Equal(again, body) {
				t.Fatalf("%+v does not describe the body", h)
			}
		}
	})
}
