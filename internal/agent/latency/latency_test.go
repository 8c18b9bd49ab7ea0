package latency

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/internal/testenv/property"
)

func TestBucketsAreHdrHistograms(t *testing.T) {
	reference := hdr.New(1, highest, 3)
	for bucket := range pageCount * pageSize {
		top := topOf(bucket)
		if bucketOf(top) != bucket || reference.ValuesAreEquivalent(top, top+1) {
			t.Fatalf("bucket %d does not end at %d", bucket, top)
		}
		if bucket > 0 && !reference.ValuesAreEquivalent(topOf(bucket-1)+1, top) {
			t.Fatalf("bucket %d is too wide", bucket)
		}
	}
}

func TestMergedPartsEqualTheWholeAndTheSortedTimes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		micros := rapid.SliceOfN(rapid.Int64Range(0, highest), 1, 200).Draw(t, "micros")
		whole, merged, parts := New(), New(), []*Histogram{New(), New(), New()}
		for i, value := range micros {
			whole.Record(value * 1000)
			parts[i%3].Record(value * 1000)
		}
		for _, part := range parts {
			decoded, err := Decode(part.Encode())
			if err != nil {
				t.Fatal(err)
			}
			merged.Merge(decoded)
		}
		if !bytes.Equal(whole.Encode(), merged.Encode()) {
			t.Fatal("merging changed the histogram")
		}
		slices.Sort(micros)
		for _, p := range []int{1, 50, 99, 100} {
			want := float64(micros[(p*len(micros)+99)/100-1]) / 1e6
			if got := merged.Percentile(float64(p)); got < want || got > want*1.001 {
				t.Fatalf("p%d = %v, want %v", p, got, want)
			}
		}
	})
}

func TestOverflowAndNegativeAreCounted(t *testing.T) {
	h := New()
	for _, d := range []time.Duration{-time.Second, time.Millisecond, 2 * time.Hour} {
		h.Record(int64(d))
	}
	h, err := Decode(h.Encode())
	if err != nil {
		t.Fatal(err)
	}
	got := []float64{float64(h.Count()), float64(h.Overflow()), float64(h.Negative()), h.Percentile(0), h.Percentile(50), h.Percentile(99), math.Round(h.Mean())}
	if want := []float64{3, 1, 1, 0, 0.001, 7200, 2400}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if curve := h.Curve(); curve[0].Percentile != 0 || curve[len(curve)-1].Seconds != 7200 {
		t.Errorf("curve %v", curve)
	}
}

func TestJavaReadsTheLog(t *testing.T) {
	home, _ := os.UserHomeDir()
	jars, _ := filepath.Glob(filepath.Join(home, ".m2/repository/org/hdrhistogram/HdrHistogram/*/HdrHistogram-*.jar"))
	if len(jars) == 0 {
		testenv.Missing(t, "HdrHistogram's jar in the Maven repository")
	}
	java := testenv.NeedTool(t, "java")
	var text bytes.Buffer
	start, want := time.UnixMilli(1_700_000_000_250), ""
	log := NewLog(&text, start)
	for i := range int64(2) {
		h := New()
		for value := range int64(1000) {
			h.Record((value + 1) * (i + 1) * 1000)
		}
		from := start.Add(time.Duration(i) * time.Second)
		if err := log.Add(from, from.Add(time.Second), h); err != nil {
			t.Fatal(err)
		}
		want += fmt.Sprintln(from.UnixMilli(), from.UnixMilli()+1000, 1000, 990*(i+1))
	}
	file := filepath.Join(t.TempDir(), "latency.hlog")
	if err := os.WriteFile(file, text.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := exec.Command(java, "-XX:TieredStopAtLevel=1", "-cp", jars[0], "testdata/ReadLog.java", file).Output()
	if err != nil || string(got) != want {
		t.Errorf("Java read %q (%v), want %q", got, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	h := New()
	h.Record(12345678)
	f.Add(h.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := Decode(data)
		if err != nil {
			return
		}
		again, err := Decode(h.Encode())
		if err != nil || again.Count() != h.Count() || again.Percentile(99) != h.Percentile(99) {
			t.Fatalf("does not survive encoding again: %v", err)
		}
	})
}
