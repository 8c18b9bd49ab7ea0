package delivery

import (
	"encoding/binary"
	"errors"

	"github.com/perfrun/perfrun/internal/agent/message"
)

const (
	manifestVersion = 2
	chunkBytes      = 1 << 20
	rangesPerEntry  = 4096 // in each list; at most 56 KiB
)

var errManifest = errors.New("a gateway's manifest is damaged, or of another workload or perfrun version")

// Entry says how many messages a gateway has sent, and names ordinals that the
// broker acknowledged and ordinals whose send failed. Entries add up, in any order and however often repeated.
type Entry struct {
	Gateway              uint32
	Sent                 uint64
	Acknowledged, Failed Ranges
}

// EncodeManifest packs entries into chunks of under 1 MiB, each readable alone.
// After the version, an entry is its gateway and sent count, and then each of its two lists:
// the number of ranges, and each range's distance from the one before and its length. All are varints.
func EncodeManifest(entries []Entry) [][]byte {
	var chunks [][]byte
	chunk := []byte{manifestVersion}
	for _, entry := range entries {
		for more := true; more; more = len(entry.Acknowledged)+len(entry.Failed) > 0 {
			if len(chunk) > chunkBytes-32*rangesPerEntry {
				chunks, chunk = append(chunks, chunk), []byte{manifestVersion}
			}
			chunk = binary.AppendUvarint(binary.AppendUvarint(chunk, uint64(entry.Gateway)), entry.Sent)
			for _, rest := range []*Ranges{&entry.Acknowledged, &entry.Failed} {
				count := min(len(*rest), rangesPerEntry)
				chunk = binary.AppendUvarint(chunk, uint64(count))
				var end uint64
				for _, r := range (*rest)[:count] {
					chunk = binary.AppendUvarint(binary.AppendUvarint(chunk, r.From-end), r.To-r.From)
					end = r.To
				}
				*rest = (*rest)[count:]
			}
		}
	}
	return append(chunks, chunk)
}

// DecodeManifest reads one chunk.
func DecodeManifest(chunk []byte, layout message.Layout) ([]Entry, error) {
	if len(chunk) == 0 || len(chunk) > chunkBytes || chunk[0] != manifestVersion {
		return nil, errManifest
	}
	chunk = chunk[1:]
	damaged := false
	read := func(limit uint64) uint64 {
		value, size := binary.Uvarint(chunk)
		if size <= 0 || value > limit {
			damaged = true
			return 0
		}
		chunk = chunk[size:]
		return value
	}
	var entries []Entry
	for len(chunk) > 0 && !damaged {
		entry := Entry{Gateway: uint32(read(uint64(layout.Gateways) - 1)), Sent: read(maxMessages / uint64(layout.Gateways))}
		for _, list := range []*Ranges{&entry.Acknowledged, &entry.Failed} {
			var end uint64
			for range read(rangesPerEntry) {
				from := end + read(entry.Sent-end)
				end = from + read(entry.Sent-from)
				list.Add(Range{from, end})
			}
		}
		entries = append(entries, entry)
	}
	if damaged {
		return nil, errManifest
	}
	return entries, nil
}
