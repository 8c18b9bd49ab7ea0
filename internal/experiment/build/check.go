package build

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/choose"
	"github.com/perfrun/perfrun/internal/run/launch"
	"github.com/perfrun/perfrun/internal/run/provenance"
	"github.com/perfrun/perfrun/internal/scenario"
)

// HowToDeclare is the advice for a scenario in which nothing has a build.
const HowToDeclare = "give one build: {dockerfile: FILE} or build: {command: [...]}"

// Components lists those that have a build, apart from the ones to skip.
func Components(s *scenario.Scenario, skip ...string) (names []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		switch c := s.Components[name]; {
		case c.Build == nil || slices.Contains(skip, name):
		case c.Builtin != "":
			return nil, fmt.Errorf("%s has a build, but would run perfrun's own program; set builtin: null", name)
		default:
			names = append(names, name)
		}
	}
	return names, nil
}

// Connect settles on one engine for the revisions, and names it in the options of each of their runs.
func Connect(ctx context.Context, launcher launch.Launcher, revisions []Revision, runs ...*launch.Options) (engine.Engine, error) {
	name := strings.ToLower(runs[0].Engine)
	if name == "" || name == "auto" {
		name = engineFor(revisions)
	}
	for _, options := range runs {
		options.Engine = name
		chosen, err := launcher.Check(ctx, *options)
		if err != nil {
			return nil, err
		}
		if chosen != "" {
			name, options.Engine = chosen, chosen
		}
	}
	if launcher.Engine != nil {
		return launcher.Engine, nil
	}
	connected, _, err := choose.Engine(ctx, choose.Request{Name: name, KubeContext: runs[0].KubeContext, KubeNamespace: runs[0].KubeNamespace})
	return connected, err
}

// engineFor is what auto means: a Dockerfile needs Docker, and a command for a component with no image makes a local program.
func engineFor(revisions []Revision) string {
	name := "auto"
	for _, r := range revisions {
		for _, built := range r.Components {
			if c := r.Loaded.Scenario.Components[built]; c.Build.Dockerfile != "" {
				return "docker"
			} else if c.Image == "" {
				name = "local"
			}
		}
	}
	return name
}

// Check refuses an engine or a pull policy with which the revision's builds cannot be made or used.
func (r Revision) Check(info engine.Info, pull string) error {
	for _, name := range r.Components {
		switch needsImage := info.Isolated || r.Loaded.Scenario.Components[name].Build.Dockerfile != ""; {
		case needsImage && !info.CanBuild:
			return fmt.Errorf("the %s engine cannot build the image of %s; use --engine docker, or build it yourself and name that image", info.Name, name)
		case needsImage && strings.EqualFold(pull, engine.PullAlways):
			return fmt.Errorf("--pull always would look for the built image of %s in a registry; use --pull missing", name)
		}
	}
	return nil
}

// WarnOfUncommitted says which of the revisions leave out changes in the user's checkout.
func (r Repository) WarnOfUncommitted(ctx context.Context, say func(string, ...any), revisions ...Revision) {
	head := provenance.Revision(ctx, string(r))
	for _, revision := range revisions {
		if head != nil && head.Dirty && revision.Commit == head.Commit {
			say("warning: the %s is built from its commit, without the changes in your checkout", revision.Name)
		}
	}
}
