package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

var stallsProgram = program("./testdata/stalls")

// A plant is a stall that a test caused, and a spike's cause is right if it is one of its causes.
type plant struct {
	name, side string
	from, to   time.Time
	causes     []result.Cause
}

// causesOf gives the right answers for a plant of testdata/stalls. A decoy adds none.
func causesOf(name string, profiled bool) (causes []result.Cause) {
	for part := range strings.SplitSeq(name, "+") {
		cause := map[string]result.Cause{
			"sleep": result.CauseUnknown, "spin": result.CauseUnknown, "reentrantlock": result.CauseLock,
			"lockeddisk": result.CauseDisk, "blockingjit": result.CauseJIT,
		}[part]
		switch {
		case strings.HasPrefix(part, "decoy"):
			continue
		case !profiled && (part == "lock" || part == "gc"):
			cause = result.CauseUnknown
		case cause == "":
			cause = result.Cause(part)
		}
		causes = append(causes, cause)
	}
	return causes
}

// relay describes a run through one of testdata/stalls' programs.
type relay struct {
	jvm      []string // its options; nil for the Go program
	profiled bool
	keys     string // more of the component's
	plants   []string
}

func (r relay) start(t testing.TB, seconds int, args ...string) *run {
	testenv.NeedDocker(t)
	dir := t.TempDir()
	var component string
	if r.jvm != nil {
		javac(t, "-J-XX:TieredStopAtLevel=1", "-d", dir, "testdata/stalls/Stalls.java")
		component = fmt.Sprintf(`image: perfrun-test/jdk25, files: {/app: {from: %q}},
    command: [java, -Xmx512m, -Xms512m, -XX:+UseSerialGC, %s -cp, /app, Stalls, "4000", broker, "4222", /data, %s]`, dir, strings.Join(append(r.jvm, ""), ", "), strings.Join(r.plants, ", "))
	} else {
		component = fmt.Sprintf(`image: perfrun-test/glibc, files: {/stalls: {from: %q, executable: true}}, pprof: 6060,
    command: [/stalls, ":4000", "broker:4222", ":6060", /data, %s]`, stallsProgram(t), strings.Join(r.plants, ", "))
	}
	if r.profiled {
		component += ", profiling: {}"
	}
	file := writeFile(t, "stalls.yaml", fmt.Sprintf(`extends: [nats]
components:
  relay: {%s,
    ports: [4000], volumes: {/data: {type: disk}}, dependsOn: [broker], ready: {tcp: 4000, timeout: 3m}, %s}
workload: {url: "nats://relay:4000", rate: 1000, duration: %ds, devices: 10, payload: 1KiB}
`, component, r.keys, seconds))
	return startRun(t, withProfiler(t, slices.Concat([]string{"run", file, "--engine", "docker", "--keep-logs"}, args)...)...)
}

// run gives the plants that the program logged.
func (r relay) run(t testing.TB) (*run, []plant) {
	all := strings.Join(r.plants, " ")
	finished := r.start(t, 2+len(r.plants)+(strings.Count(all, "disk")+strings.Count(all, "jit"))*2/3).finish(0)
	var plants []plant
	for line := range strings.Lines(finished.read("components/relay", result.LogFile)) {
		var p plant
		var from, to int64
		if _, line, found := strings.Cut(line, "planted "); found {
			if _, err := fmt.Sscan(line, &p.name, &p.side, &from, &to); err != nil {
				t.Fatal(line, err)
			}
			p.from, p.to, p.causes = time.UnixMicro(from), time.UnixMicro(to), causesOf(p.name, r.profiled)
			plants = append(plants, p)
		}
	}
	return finished, plants
}

// highest gives the highest spike that met a plant, or nil.
func (r *run) highest(p plant) (highest *result.Spike) {
	for _, s := range r.Spikes {
		if s.From.Before(p.to) && s.To.After(p.from) && (highest == nil || s.Latency > highest.Latency) {
			highest = &s
		}
	}
	return highest
}

// Other tests share the machine, and can make any stall one of waiting for a core. The trials below count the answers on a quiet one.
func TestSpikesArePutDownToPlantedCauses(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		relay
		evidence []string
	}{
		"jvm": {relay{jvm: []string{}, profiled: true, plants: []string{"gc", "lock", "sleep+decoylock", "lock", "gc"}},
			[]string{"relay paused to collect garbage", `waited for a lock in Stalls.enter (a java.lang.Object, last held by "holder")`}},
		"go": {relay{profiled: true, plants: []string{"lock", "lock", "sleep+decoylock", "lock", "lock"}},
			[]string{`"main.pass" in relay waited for a mutex in main.enter`, "main.hold as the holder"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, plants := test.run(t)
			var evidence string
			for _, p := range plants {
				s := r.highest(p)
				if p.to.After(r.Window.To) {
					continue
				}
				if s == nil || !slices.Contains(append(p.causes, result.CauseCPU, result.CauseGenerator, result.CauseUnknown), s.Cause) {
					t.Fatalf("%+v gave %+v", p, s)
				}
				evidence += s.Evidence + "\n"
			}
			wantText(t, evidence, test.evidence...)
			wantText(t, r.stdout.String(), "Spikes", "in relay, up to")
		})
	}
}

// tally counts the answers for plants, by plant.
type tally struct {
	names                         []string
	right, unknown, wrong, missed map[string]int
	sides, wrongSides             int
	edges                         []time.Duration
}

func (y *tally) add(prefix string, r *run, plants []plant) {
	for _, p := range plants {
		name, s := prefix+" "+p.name, r.highest(p)
		if p.to.After(r.Window.To) || len(p.causes) == 0 {
			continue
		}
		if !slices.Contains(y.names, name) {
			y.names = append(y.names, name)
		}
		switch {
		case s == nil:
			y.missed[name]++
		case slices.Contains(p.causes, s.Cause):
			y.right[name]++
		case s.Cause == result.CauseUnknown:
			y.unknown[name]++
		default:
			y.wrong[name]++
		}
		if testing.Verbose() || s == nil || !slices.Contains(p.causes, s.Cause) {
			fmt.Printf("%s of %s: %+v\n", name, p.to.Sub(p.from).Round(time.Millisecond), s)
		}
		// These hold up one direction, for just as long as they last.
		if s != nil && slices.Contains([]string{"lock", "reentrantlock", "disk", "sleep", "spin"}, p.name) {
			y.edges = append(y.edges, s.From.Sub(p.from).Abs(), s.To.Sub(p.to).Abs())
			if y.sides++; s.Side != p.side {
				y.wrongSides++
			}
		}
	}
}

// outside plants stalls from the test itself, one a second.
func (r relay) outside(b *testing.B, name string, cause result.Cause, stall func(container func(string) string), args ...string) (*run, []plant) {
	const count = 5
	running := r.start(b, 2*count, args...)
	running.awaitProgress("measure")
	unfinished, err := result.Read(running.dir)
	if err != nil {
		b.Fatal(err)
	}
	var plants []plant
	for range count {
		time.Sleep(700 * time.Millisecond)
		p := plant{name: name, from: time.Now(), causes: []result.Cause{cause}}
		stall(func(replica string) string {
			return strings.TrimSpace(docker(b, "ps", "-q", "--filter", "name="+unfinished.ID+"-"+replica))
		})
		p.to = time.Now()
		plants = append(plants, p)
	}
	running.wait()
	return running.finish(running.code), plants
}

// BenchmarkPlantedSpikes needs a machine that does nothing else; .ci/slow spikes runs it.
func BenchmarkPlantedSpikes(b *testing.B) {
	y := &tally{right: map[string]int{}, unknown: map[string]int{}, wrong: map[string]int{}, missed: map[string]int{}}
	only := os.Getenv("ONLY")
	rounds := func(plants string) []string { return slices.Repeat(strings.Fields(plants), max(*trialCount, 1)) }
	eager := []string{"-XX:-TieredCompilation", `"-XX:CompileCommand=CompileThresholdScaling,Tangle*::apply*,0.002"`, `"-XX:CompileCommand=inline,Tangle*::*"`}
	for _, trial := range []struct {
		name string
		relay
	}{
		{"JVM", relay{jvm: eager, profiled: true, plants: rounds(
			"gc safepoint lock reentrantlock disk lockeddisk sleep gc+lock lock+disk lock+decoydisk disk+decoylock gc+decoylock sleep+decoylock sleep+decoydisk sleep+decoyjit")}},
		{"JVM with -Xbatch", relay{jvm: append(eager, "-Xbatch"), profiled: true, plants: rounds("blockingjit")}},
		{"JVM with a CPU limit", relay{jvm: eager, profiled: true, keys: "resources: {cpus: 0.5}", plants: rounds("jit")}},
		{"Go", relay{profiled: true, plants: rounds("gc lock disk sleep spin lock+disk lock+decoydisk disk+decoylock sleep+decoylock sleep+decoydisk gc+decoylock")}},
		{"unprofiled", relay{keys: "resources: {cpus: 0.4}", plants: rounds("disk throttling lock throttling+decoylock sleep")}},
	} {
		if strings.HasPrefix(trial.name, only) {
			r, plants := trial.run(b)
			y.add(trial.name+":", r, plants)
		}
	}
	if strings.HasPrefix("outside", only) {
		y.addOutside(b)
	}
	y.report(b)
}

func (y *tally) addOutside(b *testing.B) {
	freeze := func(replica string) func(func(string) string) {
		return func(container func(string) string) {
			id := container(replica)
			docker(b, "pause", id)
			time.Sleep(150 * time.Millisecond)
			docker(b, "unpause", id)
		}
	}
	// The kernel shares the cores out by control group, so only a heavier one can crowd the run's containers out.
	crowd := func(func(string) string) {
		docker(b, "run", "--rm", "--network", "none", "--cpu-shares", "65536", "perfrun-test/busybox",
			"sh", "-c", strings.Repeat("yes >/dev/null & ", runtime.NumCPU())+"usleep 400000")
	}
	for _, trial := range []struct {
		name  string
		cause result.Cause
		stall func(func(string) string)
	}{
		{"frozen gateways", result.CauseGenerator, freeze("gateways")},
		{"frozen applications", result.CauseGenerator, freeze("applications")},
		{"frozen broker", result.CauseUnknown, freeze("broker")},
		{"busy machine", result.CauseCPU, crowd},
	} {
		r, plants := relay{}.outside(b, trial.name, trial.cause, trial.stall)
		y.add("outside:", r, plants)
	}
	r := relay{}.start(b, 7, set("faults=[{at: 1s, pause: broker, for: 200ms, every: 1s, times: 5}]")...).finish(0)
	var plants []plant
	for _, f := range r.Faults {
		plants = append(plants, plant{name: "fault", from: f.At, to: f.Ended, causes: []result.Cause{result.CauseFault}})
	}
	y.add("planned:", r, plants)
}

func (y *tally) report(b *testing.B) {
	var right, wrong, all int
	for _, name := range y.names {
		fmt.Printf("%-40s %d right, %d unknown, %d wrong, %d without a spike\n", name, y.right[name], y.unknown[name], y.wrong[name], y.missed[name])
		right, wrong, all = right+y.right[name], wrong+y.wrong[name], all+y.right[name]+y.unknown[name]+y.wrong[name]+y.missed[name]
	}
	fmt.Printf("Of %d plants, %d were named rightly and %d wrongly.\n", all, right, wrong)
	if y.sides > 0 {
		fmt.Printf("The side was wrong for %d of %d, and their edges were off by at most %s.\n", y.wrongSides, y.sides, slices.Max(y.edges))
	}
	if all == 0 || right*100 < 90*all || wrong*100 > 5*all {
		b.Error("the target is at least 90% right and at most 5% wrong")
	}
}
