package batch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/inprocess"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/testenv"
)

// host is an engine whose builds make programs, and not images.
type host struct{ inprocess.Engine }

func (h *host) Info() engine.Info {
	info := h.Engine.Info()
	info.Isolated = false
	return info
}

func repository(t *testing.T) string {
	testenv.NeedTool(t, "git")
	repo := t.TempDir()
	git := exec.Command("sh", "-c", "git init -q && git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m First")
	git.Dir, git.Env = repo, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	if err := git.Run(); err != nil {
		t.Fatal(err)
	}
	return repo
}

func TestAFailedBuildLeavesAnEmptyNight(t *testing.T) {
	o := Options{Build: true, Scenarios: []string{scenarioFile(t, "a", easy+"components: {app: {command: [./app], build: {command: ['false']}}}")}}
	o.Launcher.Engine, o.Launch.Checkout, o.Launch.Output = &host{}, repository(t), filepath.Join(t.TempDir(), "night")
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		code := exit.Code(Run(t.Context(), o, io.Discard, io.Discard))
		if inside, err := os.ReadDir(o.Launch.Output); code != exit.Unable || err != nil || len(inside) > 0 {
			t.Errorf("exit %d, and the directory holds %v, %v", code, inside, err)
		}
	})
}

func TestEachBuildIsMadeOnceForABatch(t *testing.T) {
	repo, temp, tally := repository(t), t.TempDir(), filepath.Join(t.TempDir(), "tally")
	t.Setenv("TMPDIR", temp)
	building := func(name, mark string) string {
		return scenarioFile(t, name, easy+"components: {app: {command: [./app], build: {command: [sh, -c, 'touch app; printf "+mark+" >>"+tally+"']}}}")
	}
	o := Options{Build: true, Repeat: 2, Repeated: true, Labels: []string{"disk=nvme", "token=hunter22"},
		Scenarios: []string{building("a", "x"), building("b", "x"), building("c", "y")}}
	o.Launch.Checkout = repo
	synctest.Test(t, func(t *testing.T) {
		f := runBatch(t.Context(), t, &host{}, exit.Passed, o)
		for path, r := range f.results {
			if r.Revision.Subject != "First" || r.Labels["disk"] != "nvme" || r.Labels["token"] != "***" || r.Components[0].Setup.Build == "" {
				t.Errorf("%s: %+v, %v, %+v", path, r.Revision, r.Labels, r.Components[0].Setup)
			}
		}
		made, err := os.ReadFile(tally)
		_, logErr := os.Stat(filepath.Join(f.dir, "builds", "head-app.log"))
		left, _ := filepath.Glob(filepath.Join(temp, "perfrun-*"))
		if err := errors.Join(err, logErr); err != nil || string(made) != "xy" || len(f.results) != 6 || len(left) > 0 {
			t.Errorf("builds %q, %d runs, left %v, %v", made, len(f.results), left, err)
		}
	})
}

func TestBadLabelsStartNothing(t *testing.T) {
	for flags, want := range map[string]string{"a": "KEY=VALUE", "=1": "KEY=VALUE", "a=1 a=2": "twice", "workload.rate=1": "--matrix sets"} {
		err := Run(t.Context(), Options{Scenarios: []string{"quickstart"}, Matrix: []string{"workload.rate=1,2"}, Labels: strings.Fields(flags), DryRun: true}, io.Discard, io.Discard)
		if exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", flags, err)
		}
	}
}
