package message

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/perfrun/perfrun/internal/scenario"
)

// randomPool is larger than the batches that brokers compress, so that random
// content does not repeat inside one.
const randomPool = 4 << 20

var randomBytes = sync.OnceValue(func() []byte {
	pool := make([]byte, randomPool)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pool)
	return pool
})

// Payloads is the sizes and content of a workload's messages. It never changes,
// so all of an agent's gateways share one.
type Payloads struct {
	Sizes  []int
	bounds []uint64 // where each size's share of all 64-bit values ends
	pool   []byte
	share  float64 // of the content, taken from the pool; the rest is zero
}

// NewPayloads prepares the content: the payload file if there is one, else random bytes and zeros.
func NewPayloads(w scenario.Workload) *Payloads {
	p := &Payloads{share: w.PayloadRandom}
	var total, below float64
	for _, part := range w.Payload {
		total += part.Weight
	}
	for _, part := range w.Payload {
		below += part.Weight
		bound := uint64(math.MaxUint64)
		if below < total {
			bound = uint64(below/total*(1<<53)) << 11
		}
		p.Sizes, p.bounds = append(p.Sizes, int(part.Size)), append(p.bounds, bound)
	}
	switch {
	case w.PayloadFile != nil && w.PayloadFile.Content != "":
		p.pool, p.share = []byte(w.PayloadFile.Content), 1
	case p.share > 0:
		p.pool = randomBytes()
	}
	return p
}

// Bytes is the memory that the content takes.
func (p *Payloads) Bytes() int64 { return int64(len(p.pool)) }

// Class picks the index in Sizes for a gateway's message. Steps of the golden
// ratio keep even a short run true to the weights, and every run the same.
func (p *Payloads) Class(gateway uint32, ordinal uint64) int {
	point := ordinal*0x9e3779b97f4a7c15 + uint64(gateway)*0xc13fa9a902a6328f
	class := 0
	for class < len(p.bounds)-1 && point >= p.bounds[class] {
		class++
	}
	return class
}

// Fill writes content, going round the pool from offset, and returns the next offset.
func (p *Payloads) Fill(content []byte, offset int) int {
	if p.share < 1 {
		taken := int(p.share*float64(len(content)) + 0.5)
		clear(content[taken:])
		content = content[:taken]
	}
	for len(content) > 0 {
		if offset >= len(p.pool) {
			offset = 0
		}
		n := copy(content, p.pool[offset:])
		content, offset = content[n:], offset+n
	}
	return offset
}

// Offset is where a gateway starts in the pool.
func (p *Payloads) Offset(gateway, gateways uint32) int {
	if len(p.pool) != randomPool {
		return 0 // a file starts at its beginning
	}
	return int(uint64(gateway) * randomPool / uint64(gateways))
}
