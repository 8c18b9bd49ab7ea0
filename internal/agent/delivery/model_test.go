package delivery

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/agent/budget"
	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

type sample struct {
	device   uint32
	sequence uint64
}

// naive is the definitions, written down with no care for memory.
func naive(acknowledged map[sample]bool, deliveries []sample) (counts result.Counts, lost []result.LostRange) {
	seen, highest := map[sample]bool{}, map[uint32]uint64{}
	for _, m := range deliveries {
		switch _, sent := acknowledged[m]; {
		case !sent:
			counts.Invalid++
		case seen[m]:
			counts.Duplicates++
		default:
			counts.Received++
			if m.sequence < highest[m.device] {
				counts.OutOfOrder++
			}
			seen[m], highest[m.device] = true, max(highest[m.device], m.sequence)
		}
	}
	isLost := func(device uint32, sequence uint64) bool {
		return acknowledged[sample{device, sequence}] && !seen[sample{device, sequence}]
	}
	for m := range acknowledged {
		if !isLost(m.device, m.sequence) {
			continue
		}
		if counts.Lost++; !isLost(m.device, m.sequence-1) {
			last := m.sequence
			for isLost(m.device, last+1) {
				last++
			}
			lost = append(lost, result.LostRange{Device: m.device, First: m.sequence, Last: last})
		}
	}
	return counts, lost
}

// history draws what gateways sent and what a bad broker made of it.
func history(t *rapid.T, layout message.Layout) (manifest []Entry, acknowledged map[sample]bool, deliveries []sample) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	chance := func(name string) float64 { return rapid.SampledFrom([]float64{0, 0.0002, 0.02, 0.6}).Draw(t, name) }
	unanswered, lose, repeat, move := chance("unanswered"), chance("lose"), chance("repeat"), chance("move")
	acknowledged = map[sample]bool{}
	var forged []sample
	for gateway := range layout.Gateways {
		entry := Entry{Gateway: gateway, Sent: rapid.SampledFrom([]uint64{0, 1, 64, 300, pageBits, 2*pageBits + 77}).Draw(t, "sent")}
		for ordinal := range entry.Sent {
			device, sequence := layout.Message(gateway, ordinal)
			m := sample{device, sequence}
			if acknowledged[m] = random.Float64() >= unanswered; acknowledged[m] {
				entry.Acknowledged.Add(Range{ordinal, ordinal + 1})
			}
			for again := random.Float64() >= lose; again; again = random.Float64() < repeat {
				deliveries = append(deliveries, m)
			}
		}
		for _, beyond := range []uint64{0, 3, 5 * pageBits}[:rapid.IntRange(0, 3).Draw(t, "forged")] {
			device, sequence := layout.Message(gateway, entry.Sent+beyond)
			forged = append(forged, sample{device, sequence})
		}
		manifest = append(manifest, entry)
	}
	for i := range deliveries {
		if j := random.IntN(len(deliveries)); random.Float64() < move {
			deliveries[i], deliveries[j] = deliveries[j], deliveries[i]
		}
	}
	return manifest, acknowledged, slices.Concat(deliveries, forged, []sample{{layout.Devices, 1}, {0, 0}})
}

func TestCountsEqualTheNaiveModelsWithAndWithoutSpilling(t *testing.T) {
	dir, spilled := t.TempDir(), int64(0)
	property.Check(t, func(t *rapid.T) {
		layout := message.NewLayout(rapid.SampledFrom([]int64{1, 2, 7, 64, 1000}).Draw(t, "devices"), rapid.Int64Range(1, 3).Draw(t, "gateways"), 1)
		manifest, acknowledged, deliveries := history(t, layout)
		want, wantLost := naive(acknowledged, deliveries)
		expectAt := rapid.IntRange(0, len(deliveries)-1).Draw(t, "manifest arrives")
		for _, tiny := range []bool{false, true} {
			limit := int64(0)
			if tiny { // what cannot spill, and two pages
				limit = 4*int64(layout.Devices) + evidenceBytes + 2*pageCost
				for _, entry := range manifest {
					limit += gatewayBytes + int64(len(entry.Acknowledged)*3/2+5)*RangeBytes
				}
			}
			c, err := New(Options{Layout: layout, Budget: budget.New(limit), Spill: tiny, SpillDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			c.Lock()
			for i, m := range deliveries {
				for _, chunk := range manifestAt(i == expectAt, manifest) {
					if entries, err := DecodeManifest(chunk, layout); cmp.Or(err, c.Expect(entries)) != nil {
						t.Fatal(err, c.Err())
					}
				}
				c.Deliver(&message.Header{Device: m.device, Sequence: m.sequence}, Receipt{})
			}
			final, err := c.Final()
			if err != nil || final.Counts != want || c.Missing() != want.Lost {
				t.Fatalf("tiny %v: %+v (%v), want %+v", tiny, final.Counts, err, want)
			}
			if listed := len(final.LostRanges); listed != min(len(wantLost), listedLosses) || listed+int(final.MoreLostRanges) != len(wantLost) {
				t.Fatalf("%d and %d more lost ranges, want %d", listed, final.MoreLostRanges, len(wantLost))
			}
			for _, lost := range final.LostRanges {
				if !slices.Contains(wantLost, lost) {
					t.Fatalf("%+v was not lost", lost)
				}
			}
			spilled += c.spilledBytes()
			_ = c.Close()
		}
	})
	if spilled == 0 {
		t.Error("the tiny budget never made anything spill")
	}
}

// manifestAt gives the chunks twice, since a manifest is handed over after every stage.
func manifestAt(now bool, manifest []Entry) [][]byte {
	if !now {
		return nil
	}
	return append(EncodeManifest(manifest), EncodeManifest(manifest)...)
}
