package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/experiment/bisect"
	"github.com/perfrun/perfrun/internal/experiment/build"
)

func (r *run) bisection(code int) (report bisect.Report) {
	r.t.Helper()
	r.wait().wantCode(code)
	if err := json.Unmarshal([]byte(r.stdout.String()), &report); err != nil {
		r.t.Fatal(err)
	}
	return report
}

func TestBisectSkipsAndResumes(t *testing.T) {
	t.Parallel()
	r := newProxyRepo(t)
	good := r.git("rev-parse", "HEAD")
	r.commit("notes", "1")
	broken := r.plant("does not compile")
	r.plant("_ = n")
	guilty := r.plant("auditEveryByte(buffer[:n], 400)")
	// CPU time, unlike latency, holds still while other tests run.
	args := slices.Concat([]string{writeFile(t, "proxy.yaml", proxyScenario), "--gate", "cpu.perMessage.proxy", "--min-effect", "50%", "--format", "json", "--mode", "paired"},
		set("workload.duration=400ms", "workload.warmup=0s", "workload.listenTime=0s", "components.proxy.profiling=null"))
	dir := t.TempDir()
	search := func(good string) *run {
		return r.experiment("bisect", dir, append(args, "--good", good, "--bad", "main")...)
	}

	interrupted := search(good)
	interrupted.awaitProgress("confirming")
	if err := interrupted.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	interrupted.wait().wantCode(130)
	if n := strings.Count(interrupted.stderr.String(), "building proxy of the "+good[:12]); n != 1 {
		t.Errorf("the good end was built %d times", n)
	}
	first := interrupted.read("ends", "base", "1", "result.json")
	wantText(t, search(broken).wait().wantCode(2).stderr.String(), "another experiment")

	resumed := search(good)
	report := resumed.bisection(0)
	outcomes := map[string]bisect.Outcome{}
	for _, step := range report.Steps {
		outcomes[step.Commit] = step.Outcome
	}
	if report.FirstBad == nil || *report.FirstBad != guilty || outcomes[broken] != bisect.Skipped || !report.Steps[len(report.Steps)-1].Confirmation {
		t.Errorf("want %s: %+v", guilty, report)
	}
	if resumed.read("ends", "base", "1", "result.json") != first {
		t.Error("a finished run was made again")
	}
}

func TestBisectSetsAnOldBranchAgainstItsFork(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("notes", "1")
	fork := r.git("rev-parse", "HEAD")
	r.commit("notes", "2")
	r.git("checkout", "-q", "-b", "side", fork)
	r.commit("other", "1")
	r.git("checkout", "-q", "--orphan", "alone")
	r.commit("other", "2")
	main := r.git("rev-parse", "main")
	for branch, want := range map[string]string{"side": fork, "main": main, "alone": main} {
		if got, err := build.Repository(r.dir).MergeBase(t.Context(), main, r.git("rev-parse", branch)); got != want || err != nil {
			t.Errorf("%s: %s, %v", branch, got, err)
		}
	}
}

func TestBisectRefusesBadEnds(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("notes", "1")
	r.commit("notes", "2")
	for args, want := range map[string]string{
		"--good HEAD~1":                          "give both ends",
		"--good HEAD --bad HEAD~1":               "swap them",
		"--good HEAD --bad HEAD":                 "an earlier commit",
		"--good mian --bad HEAD":                 "--good: the repository has no commit mian",
		"--good HEAD~1 --bad HEAD":               "no component would be built",
		"--good HEAD~1 --bad HEAD --format html": "text or json",
	} {
		dir := filepath.Join(t.TempDir(), "search")
		p := r.experiment("bisect", dir, strings.Fields(fmt.Sprint("quickstart --engine local ", args))...).wait().wantCode(2)
		wantText(t, p.stderr.String(), want)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s made a directory", args)
		}
	}
}
