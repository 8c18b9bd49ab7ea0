// Package loader reads, merges and checks the YAML that describes a run.
package loader

import (
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// Options are the layers above a scenario's file, lowest first.
type Options struct {
	Extends []string // shipped names, or paths relative to the working directory
	Environ []string // NAME=value: PERFRUN_SET_* overrides, and what ${NAME} reads
	Set     []string // path=value
	NoBuild bool     // nothing will be built, so a component that has only a build is a mistake

	// Metrics gives the metrics beyond the built-in ones that thresholds may name. It may be nil.
	Metrics func(*scenario.Scenario) metric.Catalog
}

// Loaded is a valid scenario, with what is needed to write it down safely.
type Loaded struct {
	Name     string // safe as a folder name
	Scenario *scenario.Scenario
	Metrics  metric.Catalog // what Options.Metrics gave for it
	Warnings []string

	resolved, explained []byte
	files               map[string][]byte
	masker              *secret.Masker
}

// loader holds the state of one Load. Its maps are by a setting's path, such as faults[0].at.
type loader struct {
	findings
	env     map[string]string
	written map[string]*written
	secrets secrets

	swap      brokerSwap
	bytesRead int
}

// Load reads a shipped scenario or a file, lays the options over it and checks
// the result. The error lists every mistake, each with its file and line.
func Load(nameOrPath string, o Options) (*Loaded, error) {
	l := newLoader(o.Environ)
	root, complete := l.mergeFiles(nameOrPath, o.Extends)
	l.applyEnvironment(root)
	l.applyFlags(root, o.Set)
	l.dropStrandedOverlays(root)

	s := &scenario.Scenario{}
	var declared metric.Catalog
	l.decode(root, reflect.ValueOf(s).Elem(), "", field{})
	l.chooseDriver(root.Get("workload"), &s.Workload)
	// With a file missing, checks of the whole would only report what follows from that.
	if l.secrets.count > maxSecrets {
		l.mistake(root.At, "the scenario and its files hold more than %d secrets; put them in the image", maxSecrets)
	} else if complete && !l.overwhelmed() {
		l.fillDefaults(s)
		l.checkWorkload(s)
		l.checkComponents(s)
		l.checkFaults(s)
		if o.Metrics != nil {
			declared = o.Metrics(s)
		}
		l.checkThresholds(s, declared)
		if o.NoBuild {
			l.refuseUnbuilt(s)
		}
	}
	if len(l.mistakes) > 0 {
		return nil, l.err(&l.secrets.masker)
	}

	loaded := &Loaded{Name: folderName(nameOrPath), Scenario: s, Metrics: declared, masker: &l.secrets.masker}
	var err error
	if loaded.resolved, loaded.explained, loaded.files, err = l.write(s); err != nil {
		return nil, err
	}
	for _, warning := range l.warnings {
		loaded.Warnings = append(loaded.Warnings, loaded.Mask(warning))
	}
	return loaded, nil
}

func newLoader(environ []string) *loader {
	l := &loader{
		findings: findings{origins: map[string]tree.Origin{}, failed: map[string]bool{}},
		env:      map[string]string{},
		written:  map[string]*written{},
		secrets:  secrets{variables: map[string]string{}, homes: map[string]string{}, taken: map[string]bool{}},
	}
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok {
			l.env[name] = value
		}
	}
	return l
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func folderName(nameOrPath string) string {
	name := filepath.Base(nameOrPath)
	if hasYAMLExtension(name) {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	name = unsafeInName.ReplaceAllString(name, "-")
	if name = strings.Trim(name[:min(len(name), 100)], ".-"); name == "" || descriptor(nameOrPath) {
		return "scenario"
	}
	return name
}

// ResolvedYAML is the scenario as one file that runs again from the run
// directory, beside Files. Each secret in it is a required variable.
func (l *Loaded) ResolvedYAML() []byte { return l.resolved }

// Files holds what ResolvedYAML refers to, by slash-separated path relative to the run directory.
func (l *Loaded) Files() map[string][]byte { return maps.Clone(l.files) }

// Explain is the resolved scenario, masked, with the origin of each value.
func (l *Loaded) Explain() []byte { return l.explained }

// Mask hides the scenario's secrets in text.
func (l *Loaded) Mask(text string) string { return l.masker.Mask(text) }

// MaskWriter hides the scenario's secrets in a stream, also across writes.
// Close writes out what it held back, and leaves w open.
func (l *Loaded) MaskWriter(w io.Writer) io.WriteCloser { return l.masker.Writer(w) }
