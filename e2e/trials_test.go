package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/analysis/stats"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/testenv"
)

// These benchmarks repeat whole experiments with the default flags, and count the right answers.
// They need a machine that does nothing else; .ci/slow paired runs them.

var trialCount = flag.Int("trials", 0, "experiments for each benchmark, in place of its own count")

const (
	trialWorkload = "workload={url: 'nats://proxy:4000', rate: 2000, warmup: 300ms, duration: 2s, devices: 100, topics: 1, gateways: 1, applications: 1, consumers: 1, payload: 128B}"
	proxyCPU      = "cpu.perMessage.proxy"
)

type trial struct {
	compare.Comparison
	took time.Duration // without the builds
}

func (t trial) halfWidth(metric string) float64 {
	if m := t.Metrics[metric]; m != nil && m.Tested {
		return float64(m.Interval.High-m.Interval.Low) / 2
	}
	return math.Inf(1)
}

type trials []trial

func (r repo) trial(args ...string) (t trial) {
	commandTimeout = 3 * time.Hour
	e := startRun(r.t, slices.Concat([]string{"ab", "--repo", r.dir, "--format", "json"}, args)...)
	if e.wait(); e.code > 1 || json.Unmarshal([]byte(e.stdout.String()), &t.Comparison) != nil {
		r.t.Fatalf("exit %d", e.code)
	}
	e.stdout.data.Reset() // or a missed target would print every experiment
	e.stderr.data.Reset()
	all, _ := runs.Load(e.dir)
	t.took = all[len(all)-1].Result.Finished.Sub(all[0].Result.Started)
	return t
}

func (r repo) trials(count int, shown []string, args ...string) (all trials) {
	if *trialCount > 0 {
		count = *trialCount
	}
	for i := range count {
		t := r.trial(args...)
		line := fmt.Sprintf("%s %d: %s after %d pairs in %.0f s", r.t.Name(), i+1, t.Verdict, t.Pairs, t.took.Seconds())
		for _, name := range shown {
			line += fmt.Sprintf("; %s %s ±%.1f%% %s", name, t.Metrics[name].Change, 100*t.halfWidth(name), t.Metrics[name].Verdict)
		}
		fmt.Println(line, t.firstFunction()) // as it goes, since a whole benchmark takes up to hours
		all = append(all, t)
	}
	return all
}

func (t trial) firstFunction() string {
	if t.Culprit == nil {
		return ""
	}
	return t.Culprit.Function
}

// want reports the share of trials for which something holds, and fails if it misses its target.
func (all trials) want(b *testing.B, what string, least float64, holds func(trial) bool) {
	n := len(slices.DeleteFunc(slices.Clone(all), func(t trial) bool { return !holds(t) }))
	fmt.Printf("%s: %s in %d of %d\n", b.Name(), what, n, len(all))
	if float64(n) < least*float64(len(all))-1e-9 {
		b.Errorf("%s: the target is %.0f%%", what, 100*least)
	}
}

func (all trials) wantNoAlarm(b *testing.B, cpu string) {
	all.want(b, "no false alarm", 0.95, func(t trial) bool { return t.ExitCode == 0 })
	all.want(b, "CPU unchanged", 0.9, func(t trial) bool { return t.Metrics[cpu].Verdict == compare.Unchanged })
}

func (all trials) printMedian(b *testing.B, what string, of func(trial) float64) {
	var values []float64
	for _, t := range all {
		values = append(values, of(t))
	}
	fmt.Printf("%s: %s has the median %.2f, from %.2f to %.2f\n", b.Name(), what, stats.Median(values), slices.Min(values), slices.Max(values))
}

func proxyArgs(b *testing.B, more ...string) []string {
	return slices.Concat([]string{writeFile(b, "proxy.yaml", proxyScenario)}, set(trialWorkload), more)
}

// The commits differ, so the proxy counts as changed and its CPU is gated. The code does not.
func BenchmarkSameGoComponent(b *testing.B) {
	r := newProxyRepo(b)
	r.commit("notes", "")
	all := r.trials(40, []string{proxyCPU, "latency.p50", "latency.p99"}, proxyArgs(b, "--base", "HEAD~1", "--candidate", "HEAD")...)
	all.wantNoAlarm(b, proxyCPU)
	all.printMedian(b, "the time in s", func(t trial) float64 { return t.took.Seconds() })
	all.printMedian(b, "CPU's interval in ±%", func(t trial) float64 { return 100 * t.halfWidth(proxyCPU) })
	all.printMedian(b, "p50's interval in ±%", func(t trial) float64 { return 100 * t.halfWidth("latency.p50") })
}

// An experiment usually stops long before two minutes. This one goes on, to show what they buy.
func BenchmarkGoComponentForTwoMinutes(b *testing.B) {
	r := newProxyRepo(b)
	r.commit("notes", "")
	all := r.trials(3, []string{proxyCPU, "latency.p50"}, proxyArgs(b, "--base", "HEAD~1", "--candidate", "HEAD", "--repeat", "1000", "--budget", "2m")...)
	all.want(b, "CPU within ±1%", 0.5, func(t trial) bool { return t.halfWidth(proxyCPU) <= 0.01 })
	all.want(b, "p50 within ±2%", 0.5, func(t trial) bool { return t.halfWidth("latency.p50") <= 0.02 })
}

func BenchmarkSameJVMBroker(b *testing.B) {
	testenv.NeedDocker(b)
	const cpu = "cpu.perMessage.broker"
	all := newRepo(b).trials(10, []string{cpu, "latency.p50", "latency.p99"}, "kafka-smoke", "--engine", "docker", "--base", "as-is", "--candidate", "set:components.broker.env.UNUSED=1")
	all.wantNoAlarm(b, cpu)
	all.want(b, "CPU within ±2% in 10 minutes", 0.5, func(t trial) bool { return t.halfWidth(cpu) <= 0.02 && t.took <= 10*time.Minute })
}

// dose finds the work for each byte that moves a metric by a share. It measures one that is large beside the noise, and scales it.
func (r repo) dose(b *testing.B, metric string, share float64) string {
	base, passes := r.git("rev-parse", "HEAD"), 20.0
	for _, aim := range []float64{4 * share, share} {
		r.plant(fmt.Sprintf("auditEveryByte(buffer[:n], %g)", passes))
		passes *= aim / float64(r.trial(proxyArgs(b, "--base", base, "--candidate", "HEAD", "--repeat", "6")...).Metrics[metric].Change)
	}
	r.git("reset", "--quiet", "--hard", base)
	fmt.Printf("%s: %.2f passes over each byte\n", b.Name(), passes)
	return fmt.Sprintf("auditEveryByte(buffer[:n], %g)", passes)
}

func planted(b *testing.B, metric string, share float64) trials {
	r := newProxyRepo(b)
	r.plant(r.dose(b, metric, share))
	all := r.trials(10, []string{metric}, proxyArgs(b, "--base", "HEAD~1", "--candidate", "HEAD")...)
	all.want(b, "found", 0.9, func(t trial) bool { return t.Metrics[metric].Verdict == compare.Regressed })
	all.printMedian(b, "the change in %", func(t trial) float64 { return 100 * float64(t.Metrics[metric].Change) })
	all.printMedian(b, "the time in s", func(t trial) float64 { return t.took.Seconds() })
	return all
}

func BenchmarkPlantedCPU(b *testing.B) {
	planted(b, proxyCPU, 0.03).want(b, "the right function", 0.9, func(t trial) bool { return t.firstFunction() == "main.auditEveryByte" })
}

func BenchmarkPlantedLatency(b *testing.B) { planted(b, "latency.p50", 0.05) }

func BenchmarkBisect(b *testing.B) {
	r := newProxyRepo(b)
	good, work := r.git("rev-parse", "HEAD"), r.dose(b, proxyCPU, 0.05)
	var guilty string
	for i := 1; i <= 32; i++ {
		switch i {
		case 16:
			r.plant("does not compile")
		case 17:
			r.plant("")
		case 21:
			guilty = r.plant(work)
		default:
			r.commit("notes", fmt.Sprint(i))
		}
	}
	began := time.Now()
	search := r.experiment("bisect", b.TempDir(), proxyArgs(b, "--good", good, "--bad", "HEAD", "--format", "json")...)
	report := search.bisection(0)
	for _, step := range report.Steps {
		fmt.Printf("%s: %.12s is %s\n", b.Name(), step.Commit, step.Outcome)
	}
	fmt.Printf("%s: %.0f s, %s %s\n", b.Name(), time.Since(began).Seconds(), report.Metric, report.Steps[len(report.Steps)-1].Metric.Change)
	if *report.FirstBad != guilty || report.Culprit == nil || report.Culprit.Function != "main.auditEveryByte" {
		b.Errorf("it names %s and %+v, and the work was planted in %s", *report.FirstBad, report.Culprit, guilty)
	}
}
