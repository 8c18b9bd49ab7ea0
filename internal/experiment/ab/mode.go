package ab

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/run/launch"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

// Mode is how the sides share the machine, and a flag's value.
type Mode string

// The modes.
const (
	Auto       Mode = "auto"
	Paired     Mode = "paired"     // both are alive, and are loaded in short turns
	Sequential Mode = "sequential" // one whole run at a time
)

// Set accepts a mode's name in any letter case.
func (m *Mode) Set(text string) error {
	mode := Mode(strings.ToLower(text))
	if !slices.Contains([]Mode{Auto, Paired, Sequential}, mode) {
		return errors.New("the modes are auto, paired and sequential")
	}
	*m = mode
	return nil
}

func (m *Mode) String() string { return string(*m) }

// Type names the value in help.
func (*Mode) Type() string { return "mode" }

// chooseMode settles the mode of a new experiment. Where Auto is Sequential, it gives the reason.
func (e *Experiment) chooseMode() (mode Mode, reason string, err error) {
	sides, info := [2]*loader.Loaded{e.sides[0].loaded, e.sides[1].loaded}, e.engine.Info()
	reason = launch.Unpairable(sides, info)
	switch {
	case e.Mode == Paired && reason != "":
		return "", "", exit.Inputf("--mode paired is not possible, since %s; use --mode sequential", reason)
	case e.Mode != Auto:
		return e.Mode, "", nil
	}
	if reason = cmp.Or(reason, launch.Shortage(sides, info)); reason != "" {
		return Sequential, reason, nil
	}
	return Paired, "", nil
}

func (e *Experiment) announceMode(reason string) {
	switch {
	case e.state.Mode == Paired:
		e.say("paired mode on the %s engine: both sides are alive, and loaded in turns", e.engine.Info().Name)
	case reason != "":
		e.say("sequential mode, since %s", reason)
	}
}
