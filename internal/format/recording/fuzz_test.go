package recording

import (
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/jfr"
)

// survive runs all that reads a recording. Any input may be refused as bad, and
// nothing else may go wrong; a repaired recording has no damage left.
func survive(t *testing.T, dir string, data []byte) {
	path, repaired := filepath.Join(dir, "in.jfr"), filepath.Join(dir, "out.jfr")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Summarize(t.Context(), path)
	if IsBadInput(err) {
		return
	}
	must(err)
	n, err := SummarizeNetty(t.Context(), path, NettyOptions{Messages: 1})
	must(err)
	must(json.NewEncoder(io.Discard).Encode([]any{s, s.Text(), n, n.Text()}))
	profiles, _, err := Profiles(t.Context(), path, ProfileOptions{ByThread: true})
	must(err)
	waits, _, err := Profiles(t.Context(), path, ProfileOptions{Views: []View{OffCPU}, ByThread: true})
	must(err)
	maps.Copy(profiles, waits)
	for _, p := range profiles {
		must(p.CheckValid())
		must(flame.WriteCollapsed(io.Discard, p, ""))
	}
	if _, err = Cut(t.Context(), path, repaired, Bound{offset: 0, base: -1}, Bound{}); !IsBadInput(err) {
		must(err)
	}
	_, err = Join(t.Context(), path, repaired)
	must(err)
	warnings, err := jfr.Read(t.Context(), repaired, func(e jfr.Event) error { touch(e.Value, 2); return nil })
	if must(err); len(warnings) > 0 {
		t.Fatalf("the repaired recording has damage: %v", warnings)
	}
}

func touch(v jfr.Value, depth int) {
	_, _, _, _ = v.Text(), v.Float(), v.Time(), v.Duration()
	if depth == 0 {
		return
	}
	for _, field := range v.Fields() {
		touch(field, depth-1)
	}
	for element := range v.Elements() {
		touch(element, depth-1)
	}
}

func seeds() [][]byte {
	netty := newFakeNetty("io.netty.%s")
	for _, event := range nettyEvents {
		netty.spread(event.name, 3, 0, 10, 100, true, false)
	}
	return [][]byte{mixed(), netty.Bytes(), jfrtest.New(2).Bytes()}
}

func FuzzRecording(f *testing.F) {
	for _, seed := range seeds() {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) { survive(t, dir, data) })
}

func mutate(t *testing.T, original []byte, rounds int) {
	random, dir := rand.New(rand.NewPCG(uint64(len(original)), 1)), t.TempDir()
	for range rounds {
		data := slices.Clone(original)
		for range 1 + random.IntN(3) {
			at := random.IntN(len(data))
			if random.IntN(5) == 0 {
				at %= 68 // the header
			}
			data[at] = []byte{0, 1, 0x7f, 0x80, 0xff, data[at] + 1, byte(random.Int())}[random.IntN(7)]
		}
		if random.IntN(8) == 0 {
			data = data[:random.IntN(len(data))]
		}
		survive(t, dir, data)
	}
}

func TestRandomDamage(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds() {
		mutate(t, seed, 200)
	}
}

func TestRandomDamageToRealRecordings(t *testing.T) {
	for _, name := range []string{"nativemem", "wall_tick_sample", "dd-trace-java"} {
		data := []byte(gunzip(t, testenv.NeedCorpus(t, "jfr", name+".jfr.gz")))
		mutate(t, data, 2_000_000/len(data))
	}
}
