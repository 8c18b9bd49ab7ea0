package delivery

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/perfrun/perfrun/internal/agent/message"
	"github.com/perfrun/perfrun/internal/result"
)

// Expect takes in entries of a manifest.
func (c *Checker) Expect(entries []Entry) error {
	reserve := func(bytes int64) error { return c.manifestAccount.Reserve(bytes, c.seen.spill) }
	for _, entry := range entries {
		expected := &c.gateways[entry.Gateway]
		expected.known, expected.sent = true, max(expected.sent, entry.Sent)
		fresh := without(entry.Acknowledged, expected.acknowledged)
		c.missing += c.seen.countAbsent(entry.Gateway, fresh)
		for list, more := range map[*Ranges]Ranges{&expected.acknowledged: fresh, &expected.failed: without(entry.Failed, expected.failed)} {
			for _, r := range more {
				if err := list.Grow(reserve); err != nil {
					c.seen.fail(err)
					return err
				}
				list.Add(r)
			}
		}
	}
	return c.Err()
}

// without is the numbers of set that are not in other.
func without(set, other Ranges) Ranges {
	var rest Ranges
	for _, r := range set {
		for i := other.after(r.From); i < len(other) && other[i].From < r.To; i++ {
			rest.Add(Range{r.From, other[i].From})
			r.From = other[i].To
		}
		rest.Add(r)
	}
	return rest
}

// MissingOf counts the acknowledged messages among some ordinals of a gateway that have not been delivered.
func (c *Checker) MissingOf(gateway uint32, within Range) int64 {
	return c.seen.countAbsent(gateway, without(Ranges{within}, without(Ranges{within}, c.gateways[gateway].acknowledged)))
}

// Final settles the deliveries against the manifest. It changes nothing, so it can be asked again.
func (c *Checker) Final() (result.Application, error) {
	final := result.Application{Application: c.application, Counts: c.counts, Examples: slices.Clone(c.examples)}
	final.Lost = c.missing
	for g := range c.gateways {
		if c.missing > 0 && c.layout.Skew != nil {
			c.listDrawnLosses(uint32(g), &final)
		} else if c.missing > 0 {
			c.listLosses(uint32(g), &final)
		}
		for _, r := range c.gateways[g].failed {
			final.FailedButDelivered += int64(r.To - r.From)
		}
		final.FailedButDelivered -= c.seen.countAbsent(uint32(g), c.gateways[g].failed)
	}
	slices.SortFunc(final.LostRanges, func(a, b result.LostRange) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.First, b.First))
	})
	c.findNeverSent(&final)
	return final, c.Err()
}

// listLosses joins a gateway's lost ordinals into each device's ranges of
// sequences. Ordinals go round the devices, a sequence a round, so a loss
// continues a range when the round before lost the same device.
func (c *Checker) listLosses(gateway uint32, final *result.Application) {
	devices := c.gateways[gateway].devices
	before, now := make([]uint64, devices/64+1), make([]uint64, devices/64+1)
	listed := map[uint64]int{} // a device's latest range in final
	var round, start uint64
	c.seen.absent(gateway, c.gateways[gateway].acknowledged, func(base, word uint64) {
		for ; word != 0; word &= word - 1 {
			ordinal := base + uint64(bits.TrailingZeros64(word))
			if ordinal-start >= devices {
				if before, now = now, before; ordinal/devices > round+1 {
					clear(before)
				}
				clear(now)
				round = ordinal / devices
				start = round * devices
			}
			index, sequence := ordinal-start, round+1
			now[index/64] |= 1 << (index % 64)
			switch {
			case before[index/64]&(1<<(index%64)) != 0:
				if i, ok := listed[index]; ok && final.LostRanges[i].Last == sequence-1 {
					final.LostRanges[i].Last = sequence
				}
			case len(final.LostRanges) < listedLosses:
				device, _ := c.layout.Message(gateway, ordinal)
				listed[index] = len(final.LostRanges)
				final.LostRanges = append(final.LostRanges, result.LostRange{Device: device, First: sequence, Last: sequence})
			default:
				final.MoreLostRanges++
			}
		}
	})
}

// listDrawnLosses lists each lost message by itself, since under a skew a device's sequences do not follow one another.
func (c *Checker) listDrawnLosses(gateway uint32, final *result.Application) {
	c.seen.absent(gateway, c.gateways[gateway].acknowledged, func(base, word uint64) {
		for ; word != 0 && len(final.LostRanges) < listedLosses; word &= word - 1 {
			device, sequence := c.layout.Message(gateway, base+uint64(bits.TrailingZeros64(word)))
			final.LostRanges = append(final.LostRanges, result.LostRange{Device: device, First: sequence, Last: sequence})
		}
		final.MoreLostRanges += int64(bits.OnesCount64(word))
	})
}

// findNeverSent moves deliveries beyond what their gateway sent from received to invalid.
func (c *Checker) findNeverSent(final *result.Application) {
	examples := final.Invalid
	beyond := map[uint32]uint64{} // one past a gateway's highest delivered ordinal
	for device := range c.layout.Devices {
		gateway := device % c.layout.Gateways
		expected, highest := &c.gateways[gateway], c.highest(device)
		ordinal := expected.ordinal(device/c.layout.Gateways, highest)
		if !expected.known || highest == 0 || ordinal < expected.sent {
			continue
		}
		beyond[gateway] = max(beyond[gateway], ordinal+1)
		if examples++; examples <= examplesPerKind {
			final.Examples = append(final.Examples, result.Example{
				Kind: "invalid", Device: device, Sequence: highest, Highest: highest, Consumer: -1, Detail: message.NeverSent.String(),
			})
		}
	}
	for gateway, end := range beyond {
		never := c.seen.countPresent(gateway, Range{c.gateways[gateway].sent, end})
		final.Received, final.Invalid = final.Received-never, final.Invalid+never
	}
}
