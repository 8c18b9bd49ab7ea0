package ab

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/run/provenance"
)

const stateFile = runs.ExperimentFile

// state says which experiment a directory holds. How far it got shows in its runs.
type state struct {
	Format     int               `json:"format"`
	ID         string            `json:"id"`
	Conditions map[string]string `json:"conditions"`
	Mode       Mode              `json:"mode"` // Paired or Sequential

	// Proven means that a pair has been made, so the mode stays.
	Proven bool `json:"proven,omitempty"`

	path string
}

func (s *state) save() error { return newfile.ReplaceJSON(s.path, s) }

// validID is strict because the id is part of a path that gets deleted.
var validID = regexp.MustCompile(`^[0-9a-f]{12}$`)

// conditions are all that must stay the same for earlier runs to count.
func (e *Experiment) conditions(command string) map[string]string {
	host := provenance.Host(engine.Info{})
	all := map[string]string{
		"scenario": e.sides[0].loaded.Name, "engine": e.engine.Info().Name, "imageVariant": strings.ToLower(e.Launch.ImageVariant),
		"host": fmt.Sprintf("%s (%s, %s)", host.Name, termtext.Count(host.CPUs, "CPU"), host.CPUModel), "perfrunVersion": provenance.Version(),
		"the edition of the metrics' meanings": strconv.Itoa(metric.Edition()),
	}
	if command != "ab" {
		all["command"] = command
	}
	for _, s := range e.sides {
		all[s.role+".commit"], all[s.role+".settings"] = s.commit, s.digest()
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// digest hashes the scenario as a run directory stores it, which is without secrets.
func (s *side) digest() string {
	hash, files := sha256.New(), s.loaded.Files()
	hash.Write(s.loaded.ResolvedYAML())
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%q %x", name, sha256.Sum256(files[name]))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// edited reports whether the scenario's files now say something else than when the side was loaded.
func (s *side) edited() bool {
	now := *s
	return now.load() != nil || now.digest() != s.digest()
}

// open makes the experiment's directory, or takes up one that holds the same experiment.
func (e *Experiment) open(command string) (err error) {
	mode, reason, err := e.chooseMode()
	if err != nil {
		return err
	}
	output := e.Launch.Output
	if _, err := os.Stat(filepath.Join(output, stateFile)); err != nil {
		if err := result.CheckVacant(output); err != nil {
			return exit.Input(err)
		}
	}
	if e.dir, err = result.MakeDir(output, e.sides[0].loaded.Name+"-"+command); err == nil {
		e.lock, err = os.Open(e.dir)
	}
	if err != nil {
		return fmt.Errorf("cannot write the results: %w; choose another directory with --output", err)
	}
	// A file system without locks is no reason to refuse.
	if errors.Is(syscall.Flock(int(e.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return exit.Inputf("another perfrun is working in %s; let it finish, or choose another --output", e.dir)
	}
	e.state = &state{Format: result.Format, ID: provenance.NewID(), Conditions: e.conditions(command), Mode: mode, path: filepath.Join(e.dir, stateFile)}
	if err := e.loadOrSaveState(); err != nil {
		return err
	}
	e.announceMode(reason)
	return nil
}

func (e *Experiment) loadOrSaveState() error {
	path, now := e.state.path, e.state.Conditions
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return e.state.save()
	}
	saved := state{Mode: Sequential}
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Format != result.Format || !validID.MatchString(saved.ID) || saved.Mode != Paired && saved.Mode != Sequential {
		return exit.Inputf("%s is damaged or of another version; start anew with another --output", path)
	}
	e.state.ID, e.state.Mode, e.state.Proven = saved.ID, saved.Mode, saved.Proven

	var changes []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(saved.Conditions))))) {
		if was := saved.Conditions[key]; was != now[key] {
			changes = append(changes, fmt.Sprintf("  %s was %q, and is now %q", key, was, now[key]))
		}
	}
	if e.Mode != Auto && e.Mode != saved.Mode {
		changes = append(changes, fmt.Sprintf("  mode was %q, and is now %q", saved.Mode, e.Mode))
	}
	if len(changes) > 0 {
		return exit.Inputf("%s holds another experiment:\n%s\nresume it with the same scenario, sides and release of perfrun, or choose another --output", e.dir, strings.Join(changes, "\n"))
	}
	return nil
}
