package docker

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/system"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/enginetest"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv"
)

func TestADiskStartsWithTheImagesContentAsAVolumeDoes(t *testing.T) {
	t.Parallel()
	e := connect(t)
	if lacks := e.Info().DisksLack(); lacks != "" {
		testenv.Missing(t, "more of its host: "+lacks)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tag := "perfrun-test/filled:" + strings.ToLower(rand.Text())
	_, err := e.Build(t.Context(), engine.BuildSpec{Tag: tag, Log: io.Discard, Dockerfile: []byte("FROM " + enginetest.Image + `
RUN mkdir -p /plain/private && echo kept >/plain/private/file && ln -s private/file /plain/link && chown -R 70:71 /plain && chmod 700 /plain/private && cp -a /plain /own
USER 70:71`)})
	must(err)
	t.Cleanup(func() { must(e.RemoveImage(context.Background(), tag)) })
	var log strings.Builder
	created, err := open(t, e, engine.ScopeSpec{}).Create(t.Context(), engine.Spec{
		Name: "subject", Image: tag, Log: &log,
		Command: []string{"sh", "-c", `for d in /plain /own; do cd $d; find . | sort | xargs stat -c '%n %u:%g %a'; cat link; echo =; done`},
		Volumes: map[string]scenario.Volume{"/plain": {Type: "disk"}, "/own": {Type: "disk"}},
		Disks:   []scenario.OwnDisk{{Path: "/own", Size: scenario.MinDiskSize}},
	})
	must(err)
	for _, change := range []engine.DiskChange{engine.DiskCut, engine.DiskRemount} {
		_, err = created.(engine.DiskOwner).ChangeDisks(t.Context(), change)
		must(err)
	}
	must(created.Start(t.Context()))
	_, err = created.Wait(t.Context())
	must(err)
	if seen := strings.Split(log.String(), "=\n"); len(seen) != 3 || seen[0] != seen[1] || !strings.HasSuffix(seen[1], "./private 70:71 700\n./private/file 70:71 644\nkept\n") {
		t.Errorf("the ordinary volume, and then the disk:\n%s", &log)
	}
}

func TestADaemonThatCannotHaveDisksSaysWhy(t *testing.T) {
	for want, daemon := range map[string]system.Info{
		"":          {KernelVersion: "6.10.14-linuxkit", SecurityOptions: []string{"name=seccomp,profile=builtin"}},
		"rootless":  {KernelVersion: "6.1.0", SecurityOptions: []string{"name=rootless"}},
		"Linux 5.8": {KernelVersion: "5.4.0-200-generic"},
	} {
		if got := lacksForDisks(daemon, engine.Info{CanPause: true}); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
