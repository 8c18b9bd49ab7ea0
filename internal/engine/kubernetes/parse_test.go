package kubernetes

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	corev1 "k8s.io/api/core/v1"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

var longLine = strings.Repeat("x", 100_000)

// The first line is stamped after the next two, as happens between standard output and error.
const stampedLog = "2026-01-01T00:00:00.3Z one\n2026-01-01T00:00:00.2Z two\n2026-01-01T00:00:00.2Z two\n2026-01-01T00:00:01Z \n2026-01-01T00:00:02Z last"

func TestLogSurvivesABreakAtAnyByte(t *testing.T) {
	for cut := range len(stampedLog) {
		var got strings.Builder
		copier := logCopier{to: &got}
		broken := io.MultiReader(strings.NewReader(stampedLog[:cut]), iotest.ErrReader(io.ErrUnexpectedEOF))
		if err := copier.copy(broken); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		for range 2 {
			must(t, copier.copy(strings.NewReader(stampedLog)))
		}
		if want := "one\ntwo\ntwo\n\nlast"; got.String() != want {
			t.Fatalf("cut at %d: got %q, want %q", cut, got.String(), want)
		}
	}
}

func TestLogKeepsLongLines(t *testing.T) {
	var got strings.Builder
	copier := logCopier{to: &got}
	must(t, copier.copy(strings.NewReader("2026-01-01T00:00:00Z "+longLine+"\n2026-01-01T00:00:01Z next\n")))
	if got.String() != longLine+"\nnext\n" {
		t.Errorf("got %d bytes", got.Len())
	}
}

const stats = `30 (sleep) S 7 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 900 0
31 (gone) Z 7 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 901 0
7 (a) b (c) S 0 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 0`

func TestProcessesComeOldestFirst(t *testing.T) {
	if got, want := parseProcesses(stats), []process{{7, 0, 500}, {30, 7, 900}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzContainerOutput(f *testing.F) {
	f.Add(stats)
	f.Add(stampedLog)
	f.Add("x86_64 1000 0 musl\nQT1iAA==\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range parseProcesses(text) {
			if p.pid <= 1 {
				t.Errorf("kill would take pid %d for a group or for the sandbox", p.pid)
			}
		}
		var copied strings.Builder
		must(t, (&logCopier{to: &copied}).copy(strings.NewReader(text)))
		if copied.Len() > len(text) {
			t.Errorf("the log grew to %q", copied.String())
		}
		new(probed).parse(text)
	})
}

func TestManifestCarriesPlacementAndReservesOnce(t *testing.T) {
	r := &scope{spec: engine.ScopeSpec{ID: "a1"}}
	pod := newInstance(r, engine.Spec{
		Name: "broker-2", Component: "broker", Restarts: 1, Resources: scenario.Resources{CPUs: 1.5, Memory: 1 << 30},
		Placement: scenario.Placement{
			NodeSelector: map[string]string{"pool": "brokers"}, Spread: true,
			Tolerations: []scenario.Toleration{{Key: "dedicated", Operator: "Exists", Effect: "NoSchedule"}},
		},
	}, probed{}, user{}, "pod").manifest(nil).Spec

	if want := (corev1.Toleration{Key: "dedicated", Operator: "Exists", Effect: "NoSchedule"}); pod.NodeSelector["pool"] != "brokers" || pod.Tolerations[0] != want {
		t.Errorf("placed by %v and %v", pod.NodeSelector, pod.Tolerations)
	}
	if among := pod.TopologySpreadConstraints[0].LabelSelector.MatchLabels; among[componentLabel] != "broker" || among[runLabel] != "a1" {
		t.Errorf("spread among %v", among)
	}
	first, again := pod.Containers[1].Resources, pod.Containers[2].Resources
	if first.Limits.Cpu().String() != "1500m" || again.Limits.Memory().String() != "1Gi" {
		t.Errorf("limits %v, then %v", first.Limits, again.Limits)
	}
	if request, stated := again.Requests[corev1.ResourceMemory]; !stated || !request.IsZero() {
		t.Errorf("a restart reserves memory again: %v", again.Requests)
	}
}
