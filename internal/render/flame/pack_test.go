package flame

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPackingThinsSaysSoAndLosesNoSample(t *testing.T) {
	const samples, limit = 50_000, 30_000
	stacks, random := map[string]int64{}, rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		stacks[fmt.Sprintf("[io-%d]|main|a%d|b%d", i%9, i%10, i)] = 1
	}
	timed := &Timed{Profile: of(stacks), Stretch: Stretch{0, time.Hour}}
	for i := range time.Duration(samples) {
		timed.Hits = append(timed.Hits, Hit{At: i * time.Hour / samples, Sample: random.Int32N(5000), Count: 1})
	}
	spike := Stretch{1234567 * time.Millisecond, 1234999 * time.Millisecond}
	packed, notes, err := timed.Pack(limit, []Stretch{spike})
	if said := strings.Join(notes, " "); err != nil || len(packed) > limit || !strings.Contains(said, "grows to steps of") || !strings.Contains(said, rareFrame) {
		t.Fatalf("%v, %d bytes, notes %q", err, len(packed), notes)
	}
	var data trackData
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil || json.NewDecoder(unpacked).Decode(&data) != nil {
		t.Fatal("it cannot be unpacked: ", err)
	}
	var sum int32
	for _, count := range data.Counts {
		sum += count
	}
	for i := 1; i < len(data.Edges); i++ {
		data.Edges[i] += data.Edges[i-1]
	}
	if sum != samples || !slices.Contains(data.Edges, spike.From.Milliseconds()) || !slices.Contains(data.Edges, spike.To.Milliseconds()) {
		t.Errorf("%d samples, and the edges %v", sum, data.Edges)
	}
}
