package flame

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// of makes a profile from stacks, root first and joined by "|".
func of(stacks map[string]int64) *profile.Profile {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	known := map[string]*profile.Location{}
	for stack, value := range stacks {
		sample := &profile.Sample{Value: []int64{value}}
		for _, name := range slices.Backward(strings.Split(stack, "|")) {
			if known[name] == nil {
				id := uint64(len(known)+1) * 3
				function := &profile.Function{ID: id, Name: name}
				known[name] = &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
				p.Function, p.Location = append(p.Function, function), append(p.Location, known[name])
			}
			sample.Location = append(sample.Location, known[name])
		}
		p.Sample = append(p.Sample, sample)
	}
	return p
}

func TestCollapsedIsSortedMergedAndOneLineAStack(t *testing.T) {
	p := of(map[string]int64{"b|a": 1, "b": 2, "a|x;y\nz": 3, "zero": 0, "outer|inner": 4})
	inlined := &profile.Location{ID: 1, Line: []profile.Line{{Function: &profile.Function{Name: "inner"}}, {Function: &profile.Function{Name: "outer"}}}}
	bare := &profile.Location{ID: 2, Mapping: &profile.Mapping{File: "/lib/libc.so"}}
	p.Location = append(p.Location, inlined, bare)
	p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{inlined}, Value: []int64{5}}, &profile.Sample{Location: []*profile.Location{bare}, Value: []int64{6}})
	var out strings.Builder
	if err := WriteCollapsed(&out, p, ""); err != nil || out.String() != "[libc.so] 6\na;x:y z 3\nb 2\nb;a 1\nouter;inner 9\n" {
		t.Errorf("%v, got\n%s", err, &out)
	}
	if err := WriteCollapsed(&out, p, "cpu"); err == nil || !strings.Contains(err.Error(), "it has samples") {
		t.Errorf("got %v", err)
	}
}

func TestTopCountsRecursionOnceAndClassesForTheirCaller(t *testing.T) {
	table, err := Top(of(map[string]int64{"main|f|f|f": 5, "main|f|g|[class byte[]]": 7, "main": 1}), 2)
	if got := fmt.Sprint(table); err != nil || got != "{samples count 13 [{g 7 7} {f 5 12}]}" {
		t.Error(got, err)
	}
}

func comparison() (base, candidate Side) {
	// The candidate handled twice the messages: only slow and gone really moved.
	return Side{of(map[string]int64{"main|steady": 1000, "main|work|slow": 100, "main|gone": 50}), 1. / 100},
		Side{of(map[string]int64{"main|steady": 2000, "main|work|slow": 600}), 1. / 200}
}

func TestCostsKnowTheirNoise(t *testing.T) {
	p := of(map[string]int64{"main|work|slow": 100, "main|work|work": 44})
	want := FunctionCost{Self: Cost{44, 44}, Total: Cost{144, 144}}
	if costs, err := CostsOf(p); err != nil || costs.Sum != 144 || costs.Functions["work"] != want {
		t.Errorf("%+v, %v", costs, err)
	}

	// Go's heap profile counts a million small objects for two samples.
	p = of(map[string]int64{"main": 1})
	p.SampleType = []*profile.ValueType{{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"}}
	p.PeriodType, p.Period, p.Sample[0].Value = &profile.ValueType{Type: "space", Unit: "bytes"}, 1000, []int64{1e6, 2000}
	if costs, err := CostsOf(p); err != nil || costs.Functions["main"].Self != (Cost{2000, 2e6}) {
		t.Errorf("%+v, %v", costs, err)
	}
}

func TestReadsGoProfiles(t *testing.T) {
	var data bytes.Buffer
	path := filepath.Join(t.TempDir(), "goroutine.pprof")
	if pprof.Lookup("goroutine").WriteTo(&data, 0) != nil || os.WriteFile(path, data.Bytes(), 0o600) != nil {
		t.Fatal("cannot write a profile")
	}
	p, err := ReadPprof(path)
	var out strings.Builder
	if err != nil || WriteCollapsed(&out, p, "") != nil || !strings.Contains(out.String(), "testing.tRunner;github.com/perfrun/perfrun/internal/render/flame.TestReadsGoProfiles;") {
		t.Errorf("%v, got\n%s", err, &out)
	}
	if err := os.Truncate(path, int64(data.Len()/2)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadPprof(path); err == nil {
		t.Error("read half a profile")
	}
}

func TestFormat(t *testing.T) {
	got := []string{Format(0, ""), Format(10, ""), Format(99.99, ""), Format(-1234567, ""), Format(0.001234, ""), Format(0.00001234, ""), Format(1536, "bytes"), Format(-2.5e6, "nanoseconds")}
	if want := []string{"0", "10", "100", "-1,234,567", "0.00123", "0.0000123", "1.5 KiB", "-2.5 ms"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
