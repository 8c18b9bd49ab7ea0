package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/testenv"
)

const proxyScenario = `extends: [nats]
components:
  proxy:
    build: {command: [go, build, -o, bin/proxy, .]}
    command: [bin/proxy, "{{bind}}:{{port.4000}}", "broker:4222", "{{bind}}:{{port.6060}}"]
    ports: [4000]
    pprof: 6060
    profiling: {}
    dependsOn: [broker]
    ready: {tcp: 4000}
workload: {url: "nats://proxy:4000", rate: 500, duration: 1s, devices: 10, payload: 1KiB}
`

// slowdown costs the same for each byte, however a busy machine batches the reads.
const slowdown = `
var digest uint64

//go:noinline
func auditEveryByte(data []byte, passes float64) {
	sum := digest
	for i := range int(passes * float64(len(data))) {
		sum = sum*31 ^ uint64(i)
	}
	digest = sum
}
`

// repo is a git repository that a test made.
type repo struct {
	t   testing.TB
	dir string
}

func newRepo(t testing.TB) repo {
	testenv.NeedTool(t, "git")
	r := repo{t, t.TempDir()}
	r.git("init", "--quiet", "--initial-branch", "main")
	return r
}

// newProxyRepo has the proxy as its last commit.
func newProxyRepo(t testing.TB) repo {
	r := newRepo(t)
	r.commit("go.mod", "module proxy\n\ngo 1.22\n")
	r.plant("")
	return r
}

// plant commits a proxy that runs a statement after each read.
func (r repo) plant(statement string) string {
	source, err := os.ReadFile("testdata/proxy/main.go")
	if err != nil {
		r.t.Fatal(err)
	}
	return r.commit("main.go", strings.Replace(string(source), "// A later commit does more here.", statement, 1)+slowdown)
}

func (r repo) git(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repo) write(name, content string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o755); err != nil {
		r.t.Fatal(err)
	}
}

func (r repo) commit(name, content string) string {
	r.write(name, content)
	r.git("add", name)
	r.git("commit", "--quiet", "--message", "Change "+name)
	return r.git("rev-parse", "HEAD")
}

// ab starts an experiment into dir. When the test ends, no byte of the repository may differ, and no temporary file be left.
func (r repo) ab(dir string, args ...string) *run { return r.experiment("ab", dir, args...) }

func (r repo) experiment(command, dir string, args ...string) *run {
	r.t.Helper()
	before, temp := r.files(), r.t.TempDir()
	r.t.Cleanup(func() {
		if !maps.Equal(before, r.files()) {
			r.t.Error("the repository was changed")
		}
		if left, _ := filepath.Glob(filepath.Join(temp, "perfrun-ab-*")); len(left) > 0 {
			r.t.Errorf("left behind: %v", left)
		}
	})
	return &run{dir: dir, process: start(r.t, slices.Concat([]string{"TMPDIR=" + temp, command, "--repo", r.dir, "--output", dir}, args)...)}
}

func (r repo) files() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return nil
	})
	return files
}

func (r *run) comparison(code int) (c compare.Comparison) {
	r.t.Helper()
	r.wait().wantCode(code)
	if err := json.Unmarshal([]byte(r.read(compare.Files[compare.JSON])), &c); err != nil {
		r.t.Fatal(err)
	}
	return c
}

func TestABFindsAPlantedSlowdown(t *testing.T) {
	t.Parallel()
	r := newProxyRepo(t)
	commits := map[string]string{"base": r.git("rev-parse", "HEAD")}
	commits["candidate"] = r.plant("auditEveryByte(buffer[:n], 400)")
	for _, step := range [][]string{{"stash"}, {"add", "main.go"}, {"status"}} {
		r.write("main.go", "work in progress before "+step[0])
		r.git(step...)
	}
	// CPU time, unlike latency, holds still while other tests run.
	flags := []string{writeFile(t, "proxy.yaml", proxyScenario), "--gate", "cpu.perMessage", "--min-effect", "50%", "--repeat", "5", "--mode", "paired"}

	slower := r.ab(t.TempDir(), append(flags, "--base", "HEAD~1", "--candidate", "git:main")...)
	c := slower.comparison(1)
	if c.Verdict != compare.Regressed || len(c.Profiles) == 0 || c.Profiles[0].BySelf[0].Name != "main.auditEveryByte" {
		t.Errorf("%s, with profiles %+v", c.Verdict, c.Profiles)
	}
	t.Logf("CPU a message went from %+v to %+v", c.Metrics["cpu.perMessage"].Base, c.Metrics["cpu.perMessage"].Candidate)
	wantText(t, slower.stderr.String(), "without the changes in your checkout")
	wantText(t, slower.read("base/1/index.html"), `<a href="../../comparison.html">`)
	all, _ := runs.Load(slower.dir)
	for _, each := range all {
		side := filepath.Base(filepath.Dir(each.Dir))
		if each.Result.Revision.Commit != commits[side] || each.Result.Revision.Dirty {
			t.Errorf("%s has revision %+v", each.Dir, each.Result.Revision)
		}
	}
	if c.Pairs != 5 || c.Culprit == nil || c.Culprit.Function != "main.auditEveryByte" {
		t.Errorf("%d pairs, and the culprit %+v", c.Pairs, c.Culprit)
	}
}

func TestABRefusesAndExplains(t *testing.T) {
	t.Parallel()
	r := newRepo(t)
	r.commit("notes", "")
	build := func(component string) []string {
		return []string{"--base", "main", "--candidate", "main", "--set", "components.server=" + component}
	}
	for _, c := range []struct {
		code int
		args []string
		want string
	}{
		{2, []string{"--base", "mian"}, "write git:mian, image:mian or extends:mian\n--candidate is missing"},
		{2, []string{"--base", "main", "--candidate", "as-is"}, "no component would be built"},
		{2, []string{"--base", "as-is", "--candidate", "workload.rate=1"}, "--force"},
		{2, []string{"--base", "as-is", "--candidate", "nats:2.11"}, "built into perfrun"},
		{2, []string{"--base", "as-is", "--candidate", "image:broker=alpine"}, "runs no images"},
		{2, build("{build: {dockerfile: Dockerfile}}"), "cannot build the image"},
		{2, build("{command: [./server], build: {command: [touch, other]}}"), "made no ./server"},
		{2, build("{command: [sleep, '9'], build: {command: [touch, server]}}"), "runs nothing that its build made"},
		{3, build("{command: [./server], build: {command: [sh, -c, 'echo syntax error; exit 4']}}"), "| syntax error"},
	} {
		p := r.ab(t.TempDir(), append(c.args, "quickstart", "--engine", "local")...).wait().wantCode(c.code)
		wantText(t, p.stderr.String(), c.want)
	}

	slow := r.ab(t.TempDir(), append(build("{command: [./server], build: {command: [sh, -c, 'sleep 600; :']}}"), "quickstart")...)
	slow.awaitProgress("building server")
	if err := slow.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	slow.wait().wantCode(130)
}

func TestABBuildsImages(t *testing.T) {
	t.Parallel()
	testenv.NeedDocker(t)
	docker := testenv.NeedTool(t, "docker")
	r := newRepo(t)
	for _, word := range []string{"first", "second"} {
		r.commit("Dockerfile", "FROM perfrun-test/busybox\nCMD [\"echo\", \""+word+" commit\"]\n")
	}
	e := r.ab(t.TempDir(), writeFile(t, "s.yaml", tinyScenario+`components:
  by-file: {job: true, build: {dockerfile: Dockerfile}}
  by-command: {job: true, build: {command: [sh, -c, 'docker build --tag "$PERFRUN_IMAGE" .']}}
  by-name: {job: true, image: perfrun-test/busybox, command: ["true"]}
`), "--base", "HEAD~1", "--candidate", "HEAD", "--candidate", "image:by-name=perfrun-test/musl", "--repeat", "1", "--pull", "never", "--keep-logs")
	e.comparison(0)
	for _, component := range []string{"by-file", "by-command"} {
		wantText(t, e.read("base", "1", "components", component, result.LogFile), "first commit")
		wantText(t, e.read("candidate", "1", "components", component, result.LogFile), "second commit")
	}
	wantText(t, e.read(compare.Files[compare.JSON]), "perfrun-test/musl")

	var state struct{ ID string }
	if err := json.Unmarshal([]byte(e.read("experiment.json")), &state); err != nil {
		t.Fatal(err)
	}
	wantText(t, e.read("base", "1", result.File), "perfrun-ab-"+state.ID)
	if left, err := exec.Command(docker, "images", "--quiet", "perfrun-ab-"+state.ID).Output(); err != nil || len(left) > 0 {
		t.Errorf("images left: %s, %v", left, err)
	}
}
