package recording

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/jfrfile/jfrtest"
	"github.com/perfrun/perfrun/internal/render/flame"
	"github.com/perfrun/perfrun/internal/testenv"
	"github.com/perfrun/perfrun/internal/testenv/jvm"
)

func total(p *profile.Profile, index int) (sum int64) {
	for _, sample := range p.Sample {
		sum += sample.Value[min(index, len(sample.Value)-1)]
	}
	return sum
}

func TestAllViewsInOnePass(t *testing.T) {
	profiles, warnings, err := Profiles(t.Context(), jfrtest.File(t, mixed(), mixed()), ProfileOptions{ByThread: true})
	if err != nil || len(warnings) > 0 || len(profiles) != 4 {
		t.Fatal(profiles, warnings, err)
	}
	const musl = "/lib/ld-musl-x86_64.so.1"
	for view, want := range map[View]string{
		CPU:   "[one];" + musl + ";read 2\n[one];a.Main.run;" + musl + ";" + musl + " 4\n[one];a.Main.run;a.Main.run 6\n[one];a.Main.run;read 4\n[two];a.Main.run;a.Main.run 4\n",
		Wall:  "Other.sampler 2\n[two];a.Main.run 80\n",
		Lock:  "[two];a.Main.run;[class a.Lock] 2000000000\n",
		Alloc: "[two];a.Main.run;[class byte[][]] 8192\n",
	} {
		var got strings.Builder
		if err := flame.WriteCollapsed(&got, profiles[view], ""); err != nil || got.String() != want || profiles[view].CheckValid() != nil {
			t.Errorf("%s: %v, got\n%swant\n%s", view, err, &got, want)
		}
	}
}

func collapsed(t *testing.T, p *profile.Profile) string {
	t.Helper()
	var stacks strings.Builder
	if p == nil || p.CheckValid() != nil || flame.WriteCollapsed(&stacks, p, "") != nil {
		t.Fatalf("not a valid profile: %v", p)
	}
	return stacks.String()
}

func TestNettyChunksAreWeighedByCapacity(t *testing.T) {
	c := jfrtest.New(2)
	for _, name := range []string{"io.netty.AllocateChunk", "io.netty.buffer.AllocateChunkEvent", "io.netty.FreeChunk"} {
		c.EventType(name, "stackTrace *Stack", "capacity int")
		c.Event(name, 0, c.Stack("a/Main#run", "a/Pool#grow"), 4096)
	}
	c.Event("io.netty.AllocateChunk", 0, c.Stack("a/Main#read"), 100)
	profiles, _, err := Profiles(t.Context(), jfrtest.File(t, c.Bytes()), ProfileOptions{})
	if got := collapsed(t, profiles[NettyChunks]); err != nil || got != "a.Main.read;a.Main.read [chunk] 100\na.Main.run;a.Pool.grow;a.Pool.grow [chunk] 8192\n" {
		t.Errorf("%v, got\n%s", err, got)
	}
}

func TestTotalsOfTheCorpus(t *testing.T) {
	files, _ := filepath.Glob(testenv.NeedCorpus(t, "jfr", "*_expected_collapsed.txt.gz"))
	type key struct {
		name string
		view View
	}
	want := map[key][2]int64{}
	for _, file := range files {
		for marker, view := range map[string]View{"_process_cpu": CPU, "_wall_wall": Wall, "_memory_alloc": Alloc, "_block_": Lock, "_mutex_": Lock, "_memory_malloc": NativeMem} {
			if before, _, found := strings.Cut(file, marker); found {
				k := key{before[:len(before)-2], view}
				sums := want[k]
				for line := range strings.Lines(gunzip(t, file)) {
					// Those files have every park. The stack tells which were for a lock, as the class does in the recording.
					if marker == "_block_" && !strings.Contains(line, "Synchronizer.acquire:") {
						continue
					}
					for i, cell := range strings.Fields(strings.Trim(line[strings.LastIndexByte(line, '['):], "[]\n")) {
						n, _ := strconv.ParseInt(cell, 10, 64)
						sums[i] += n
					}
				}
				want[k] = sums
			}
		}
	}
	if len(want) == 0 {
		t.Fatal("the corpus has no expected stacks")
	}
	for k, sums := range want {
		profiles, _, err := Profiles(t.Context(), k.name+".jfr.gz", ProfileOptions{Views: []View{k.view}})
		if err != nil || (profiles[k.view] == nil) != (sums[0] == 0) {
			t.Fatal(k, err)
		} else if sums[0] == 0 {
			continue
		}
		got := [2]int64{total(profiles[k.view], 0), total(profiles[k.view], 1)}
		switch k.view {
		case CPU, Wall:
			got = [2]int64{got[0] * 10_000_000, 0}
		case Lock: // the expected delays are in ticks; jfr-converter checks ours
			got[1] = sums[1]
		}
		if got != sums {
			t.Errorf("%v: got %v, want %v", k, got, sums)
		}
	}
}

func gunzip(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(reader)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTotalsAgreeWithTheConverter(t *testing.T) {
	jdk, converter, dir := jvm.Need(t, "25"), testenv.NeedEnv(t, "PERFRUN_TEST_JFR_CONVERTER"), t.TempDir()
	whole, cut, output := filepath.Join(dir, "whole.jfr"), filepath.Join(dir, "cut.jfr"), filepath.Join(dir, "out.collapsed")
	agent := "-agentpath:" + testenv.NeedEnv(t, "PERFRUN_TEST_ASYNC_PROFILER") + "=start,event=itimer,wall=20ms,alloc=64k,lock=0,nativemem=64k,jfrsync=default,file=" + whole
	jdk.Run(t, "java", agent, "testdata/Busy.java")
	if _, err := Cut(t.Context(), whole, cut, Bound{offset: 1, base: +1}, Bound{offset: -100e6, base: -1}); err != nil {
		t.Fatal(err)
	}
	converted := []View{CPU, Wall, Alloc, Lock, NativeMem}
	for path, views := range map[string][]View{whole: converted, cut: {CPU, Lock}} {
		profiles, warnings, err := Profiles(t.Context(), path, ProfileOptions{})
		if err != nil || len(warnings) > 0 || len(profiles) != len(converted) {
			t.Fatal(len(profiles), warnings, err)
		}
		for _, view := range views {
			args := []string{"-jar", converter, "--" + string(view), "-o", "collapsed"}
			if view != CPU && view != Wall {
				args = append(args, "--total")
			}
			jdk.Run(t, "java", append(args, path, output)...)
			collapsed, _ := os.ReadFile(output)
			var want, rounding float64
			for line := range strings.Lines(string(collapsed)) {
				n, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				want += n
			}
			if view == Lock { // each side rounds ticks to nanoseconds in its own groups
				rounding = float64(total(profiles[view], 0))
			}
			if got := float64(total(profiles[view], 1)); math.Abs(got-want) > rounding || want == 0 {
				t.Errorf("%s of %s: got %.0f, jfr-converter %.0f", view, filepath.Base(path), got, want)
			}
		}
	}
}

func TestOneDeepStackCannotBecomeAHugeProfile(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("jdk.ExecutionSample", "sampledThread *Thread", "stackTrace *Stack")
	stack := c.Constant("Stack", false, 100_000, make(jfrtest.Raw, 4*100_000))
	for thread := range 2000 {
		c.Event("jdk.ExecutionSample", 0, c.Thread(strconv.Itoa(thread)), stack)
	}
	if _, _, err := Profiles(t.Context(), jfrtest.File(t, c.Bytes()), ProfileOptions{ByThread: true}); !IsBadInput(err) {
		t.Errorf("got %v", err)
	}
}

func TestManyStacksAreCountedExactly(t *testing.T) {
	c := jfrtest.New(2)
	c.EventType("jdk.ExecutionSample", "stackTrace *Stack")
	const stacks = 4 * fewStacks
	for round := range 3 {
		for i := range stacks {
			if round <= i%3 {
				c.Event("jdk.ExecutionSample", 0, c.Stack("Main#m"+strconv.Itoa(i)))
			}
		}
	}
	profiles, _, err := Profiles(t.Context(), jfrtest.File(t, c.Bytes(), c.Bytes(), c.Bytes()), ProfileOptions{})
	if err != nil || len(profiles[CPU].Sample) != stacks {
		t.Fatal(err)
	}
	for _, sample := range profiles[CPU].Sample {
		i, _ := strconv.Atoi(strings.TrimPrefix(sample.Location[0].Line[0].Function.Name, "Main.m"))
		if sample.Value[0] != int64(3*(1+i%3)) {
			t.Fatalf("stack %d has %d samples", i, sample.Value[0])
		}
	}
}
