package ab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/experiment/batch"
	"github.com/perfrun/perfrun/internal/experiment/build"
	"github.com/perfrun/perfrun/internal/run/launch"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

const broker = "broker"

// side is the base or the candidate.
type side struct {
	role    string
	terms   []term
	launch  launch.Options
	loaded  *loader.Loaded
	commit  string   // if it is a revision
	toBuild []string // components, if it is a revision
	imaged  []string // components whose image it replaces

	// buildName is set if its build may serve as either side.
	buildName string

	// product has temporary paths and tags, so its settings are kept out of launch and loaded, which identify the side.
	product build.Product
}

// newSide turns one side's flags into a valid scenario.
func (e *Experiment) newSide(ctx context.Context, role string, flags []string) (*side, error) {
	s := &side{role: role, launch: e.Launch}
	if len(flags) == 0 {
		return nil, fmt.Errorf("--%s is missing; give git:REVISION, image:IMAGE, set:PATH=VALUE, extends:CONFIG or as-is", role)
	}
	var mistakes []error
	for _, flag := range flags {
		t, err := parseTerm(flag, func(name string) bool { _, err := e.repo.Commit(ctx, name); return err == nil })
		if err == nil {
			err = s.add(ctx, t, e.repo)
		}
		mistakes = append(mistakes, s.withFlag(err))
	}
	loadErr := s.load()
	if len(s.launch.Set)+len(s.launch.Extends) > len(e.Launch.Set)+len(e.Launch.Extends) {
		loadErr = s.withFlag(loadErr)
	}
	if err := errors.Join(append(mistakes, loadErr)...); err != nil {
		return nil, err
	}
	for _, t := range s.terms {
		if t.kind == kindImage {
			if err := s.useImage(t); err != nil {
				return nil, s.withFlag(err)
			}
		}
	}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, s.withFlag(s.findBuilds())
}

func (s *side) revision() build.Revision {
	return build.Revision{Name: cmp.Or(s.buildName, s.role), Commit: s.commit, Loaded: s.loaded, Components: s.toBuild}
}

// at is the side, which is one revision and nothing else, at another commit.
func (s *side) at(commit string) *side {
	other := *s
	other.commit, other.buildName = commit, commit[:12]
	other.terms = []term{{kind: kindGit, value: other.buildName}}
	return &other
}

// withFlag puts the side's flag before an error.
func (s *side) withFlag(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--%s: %w", s.role, err)
}

func (s *side) add(ctx context.Context, t term, repo build.Repository) (err error) {
	s.terms = append(s.terms, t)
	switch t.kind {
	case kindSet:
		s.set(t.key, t.value)
	case kindExtends:
		s.launch.Extends = append(slices.Clip(s.launch.Extends), t.value)
	case kindGit:
		if s.commit != "" {
			return errors.New("a side is one revision; give only one")
		}
		s.commit, err = repo.Commit(ctx, t.value)
	}
	return err
}

func (s *side) set(path, value string) {
	s.launch.Set = append(slices.Clip(s.launch.Set), path+"="+value)
}

func (s *side) load() (err error) {
	s.loaded, err = s.launch.Load(false)
	return err
}

func (s *side) component(name string) *scenario.Component { return s.loaded.Scenario.Components[name] }

func (s *side) componentNames() []string {
	return slices.Sorted(maps.Keys(s.loaded.Scenario.Components))
}

func (s *side) useImage(t term) error {
	targets := []string{t.key}
	if t.key == "" {
		if targets = s.imageTargets(); targets == nil {
			return fmt.Errorf("no component plainly takes the image; write image:COMPONENT=%s with one of %s", t.value, strings.Join(s.componentNames(), ", "))
		}
	} else if s.component(t.key) == nil {
		return fmt.Errorf("the scenario has no component %s; it has %s", t.key, strings.Join(s.componentNames(), ", "))
	}
	for _, name := range targets {
		if t.key == "" && s.component(name).Builtin != "" {
			return fmt.Errorf("%s is built into perfrun, and would run the same in any image; write image:%[1]s=%s to change only its base", name, t.value)
		}
		s.set("components."+name+".image", t.value)
	}
	s.imaged = append(s.imaged, targets...)
	return nil
}

// imageTargets is the broker or the only component, with all that share its image, as the parts of a cluster do.
func (s *side) imageTargets() []string {
	names := slices.DeleteFunc(s.componentNames(), scenario.IsAgent)
	main := broker
	if len(names) == 1 {
		main = names[0]
	}
	if s.component(main) == nil {
		return nil
	}
	image := s.component(main).Image
	return slices.DeleteFunc(names, func(name string) bool { return name != main && (image == "" || s.component(name).Image != image) })
}

func (s *side) findBuilds() (err error) {
	if s.commit != "" {
		if s.toBuild, err = build.Components(s.loaded.Scenario, s.imaged...); err == nil && len(s.toBuild) == 0 {
			err = errors.New("no component would be built from the revision; " + build.HowToDeclare)
		}
		return err
	}
	for _, name := range s.componentNames() {
		if c := s.component(name); c.Build != nil && c.Image == "" && c.Builtin == "" && len(c.Command)+len(c.Entrypoint)+len(c.Client) == 0 {
			return fmt.Errorf("%s has nothing to run until it is built; add --%s git:HEAD", name, s.role)
		}
	}
	return nil
}

// name is the side as it was written, without secrets.
func (s *side) name() string {
	var words []string
	for _, t := range s.terms {
		switch {
		case t.kind == kindSet:
			words = append(words, t.key+"="+batch.Shown(t.key, t.value, s.loaded))
		case t.key != "":
			words = append(words, t.key+"="+t.value)
		default:
			words = append(words, cmp.Or(t.value, t.kind))
		}
	}
	return strings.Join(words, " ")
}

// joinDistinct names a mistake of the scenario once, though both sides find it.
func joinDistinct(mistakes ...error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(mistakes, func(err error) bool {
		if err == nil || seen[err.Error()] {
			return true
		}
		seen[err.Error()] = true
		return false
	})...)
}
