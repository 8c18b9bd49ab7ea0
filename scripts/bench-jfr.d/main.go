// Command bench-jfr is the program behind scripts/bench-jfr.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/perfrun/perfrun/scripts/internal/contest"
)

func main() {
	userCache, _ := os.UserCacheDir()
	b := &bench{jdk: os.Getenv("PERFRUN_TEST_JDK25"), converter: os.Getenv("PERFRUN_TEST_JFR_CONVERTER"), profiler: os.Getenv("PERFRUN_TEST_ASYNC_PROFILER")}
	flag.StringVar(&b.cache, "cache", filepath.Join(userCache, "perfrun-bench-jfr"), "where the recordings are kept, about 5 GB")
	rounds := flag.Int("rounds", 5, "runs of each command; medians are shown")
	large := flag.Bool("large", true, "also read the 2 GB recordings")
	flag.Parse()
	b.classPath = b.path("classes") + ":" + filepath.Join(os.Getenv("PERFRUN_TEST_NETTY"), "*")

	err := errors.New("the JDK, jfr-converter or async-profiler is missing; run scripts/testbed up")
	if b.jdk != "" && b.converter != "" && b.profiler != "" {
		err = b.prepare(*large)
	}
	if err == nil {
		err = b.compare(max(*rounds, 1), *large)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench-jfr:", err)
		os.Exit(1)
	}
}

// A job is a command, and how to get from its output a total that its peer must match.
type job struct {
	name, input string
	args        []string
	total       func(stdout []byte) (int64, error)
}

type cost struct {
	wall, cpu, peakMB, inputMB float64
	total                      int64
}

func (b *bench) nettyJobs(input string) (ours, peer job) {
	ours = job{"perfrun jfr netty", input, []string{b.path("perfrun"), "jfr", "netty", "--format", "json", input}, func(out []byte) (int64, error) {
		var n struct{ BufferAllocations, BufferFrees struct{ Bytes int64 } }
		err := json.Unmarshal(out, &n)
		return n.BufferAllocations.Bytes + n.BufferFrees.Bytes, err
	}}
	return ours, job{"EventStream, one field", input, b.java("SumSizes", input), func(out []byte) (int64, error) {
		return strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	}}
}

func (b *bench) stackJobs(input string) (ours, peer job) {
	output := b.path("out.collapsed")
	total := func([]byte) (int64, error) {
		defer func() { _ = os.Remove(output) }()
		return sumCollapsed(output)
	}
	ours = job{"perfrun jfr flame", input, []string{b.path("perfrun"), "jfr", "flame", input, "--format", "collapsed", "--output", output}, total}
	return ours, job{"jfr-converter", input, b.java("-jar", b.converter, "--cpu", "-o", "collapsed", input, output), total}
}

func sumCollapsed(path string) (total int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		n, _ := strconv.ParseInt(string(lines.Bytes()[bytes.LastIndexByte(lines.Bytes(), ' ')+1:]), 10, 64)
		total += n
	}
	return total, lines.Err()
}

func (b *bench) compare(rounds int, large bool) error {
	var verdicts contest.Verdicts
	fmt.Printf("%d cores, medians of %d runs\n\n%-24s %-18s %6s %7s %7s %8s\n", runtime.NumCPU(), rounds, "Command", "Input", "MB", "Wall s", "CPU s", "Peak MB")
	for _, c := range []struct {
		name   string
		jobs   func(string) (job, job)
		target float64
		large  bool
	}{{"netty", b.nettyJobs, 4, large}, {"samples", b.stackJobs, 3, large}, {"stacks", b.stackJobs, 3, false}} {
		ours, peer := c.jobs(b.path(c.name + ".jfr"))
		jobs := []job{ours, peer}
		if c.large {
			big, _ := c.jobs(b.path(c.name + "-large.jfr"))
			jobs = append(jobs, big)
		}
		costs, err := alternate(rounds, jobs)
		if err != nil {
			return err
		}
		us, them := costs[0], costs[1]
		verdicts.Judge(us.total == them.total && us.total > 0, "%s: total %d, the peer's %d", c.name, us.total, them.total)
		verdicts.Judge(them.wall/us.wall >= c.target, "%s: %.1f times as fast as the peer, %.1f by CPU time (target %.0f)", c.name, them.wall/us.wall, them.cpu/us.cpu, c.target)
		if c.large {
			big := costs[2]
			growth := big.cpu / big.inputMB / (us.cpu / us.inputMB)
			verdicts.Judge(big.peakMB < 150, "%s: %.0f MB of memory for %.0f MB (target 150)", c.name, big.peakMB, big.inputMB)
			verdicts.Judge(growth < 1.3, "%s: CPU time per byte of the large file is %.2f of the small one's (target 1.3)", c.name, growth)
		}
	}
	return verdicts.Print()
}

// alternate prints and returns each job's median cost.
func alternate(rounds int, jobs []job) (medians []cost, err error) {
	runs, err := contest.Alternate(1, rounds, jobs, measure)
	if err != nil {
		return nil, err
	}
	for i, j := range jobs {
		median := func(of func(cost) float64) float64 { return contest.Median(runs[i], of) }
		m := runs[i][0]
		m.wall, m.cpu = median(func(c cost) float64 { return c.wall }), median(func(c cost) float64 { return c.cpu })
		m.peakMB = median(func(c cost) float64 { return c.peakMB })
		fmt.Printf("%-24s %-18s %6.0f %7.2f %7.2f %8.0f\n", j.name, filepath.Base(j.input), m.inputMB, m.wall, m.cpu, m.peakMB)
		medians = append(medians, m)
	}
	return medians, nil
}

func measure(j job) (cost, error) {
	input, err := os.Stat(j.input)
	if err != nil {
		return cost{}, err
	}
	cmd := exec.Command(j.args[0], j.args[1:]...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w", j.name, err)
	}
	c := cost{
		wall: time.Since(start).Seconds(), cpu: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		peakMB: float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6, inputMB: float64(input.Size()) / 1e6,
	}
	if runtime.GOOS == "linux" { // which counts in KiB
		c.peakMB *= 1024
	}
	c.total, err = j.total(out)
	return c, err
}
