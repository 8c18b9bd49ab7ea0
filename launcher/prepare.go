package launcher

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/agent/clock"
	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/agentbinary"
	"github.com/perfrun/perfrun/internal/engine/choose"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/observe/observers"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/run/faults"
	"github.com/perfrun/perfrun/internal/run/progress"
	"github.com/perfrun/perfrun/internal/run/provenance"
	"github.com/perfrun/perfrun/internal/scenario/loader"
)

// prepare checks all input and makes the run directory. It starts nothing.
func prepare(ctx context.Context, options Options) (*run, error) {
	if err := options.normalise(); err != nil {
		return nil, exit.Input(err)
	}
	loaded, err := loader.Load(options.Scenario, loader.Options{Extends: options.Extends, Set: options.Set, Environ: os.Environ(), Metrics: observers.All.Metrics})
	if err != nil {
		return nil, exit.Input(err)
	}
	if err := result.CheckVacant(options.Output); err != nil {
		return nil, exit.Input(err)
	}
	if _, err := agentbinary.Executable(options.Agent); err != nil {
		return nil, err
	}
	r := &run{options: options, loaded: loaded, scenario: loaded.Scenario, clock: clock.New(), display: progress.New(options.Progress)}
	r.result = r.newResult(ctx)
	if err := r.chooseEngine(ctx); err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings {
		r.warn(result.Warning{Kind: result.KindScenario, Message: warning.String()})
	}
	if err := r.makeDirectory(); err != nil {
		r.cleanUp(ctx)
		return nil, fmt.Errorf("cannot write the run directory: %w; choose another with --output", err)
	}
	return r, nil
}

func (o *Options) normalise() error {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	o.Engine = strings.ToLower(cmp.Or(o.Engine, "auto"))
	o.Pull = strings.ToLower(cmp.Or(o.Pull, engine.PullMissing))
	o.ImageVariant = strings.ToLower(o.ImageVariant)
	if !slices.Contains([]string{engine.PullNever, engine.PullMissing, engine.PullAlways}, o.Pull) {
		return fmt.Errorf("--pull %s: choose never, missing or always", o.Pull)
	}
	if !slices.Contains([]string{"", "alpine", "wolfi"}, o.ImageVariant) {
		return fmt.Errorf("--image-variant %s: choose alpine or wolfi", o.ImageVariant)
	}
	for flag, path := range map[string]*string{"--agent": &o.Agent, "--async-profiler": &o.AsyncProfiler} {
		if *path == "" {
			continue
		}
		if _, err := os.Stat(*path); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
		*path, _ = filepath.Abs(*path) // fails only where Stat did
	}
	return nil
}

func (r *run) newResult(ctx context.Context) *result.Result {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // never fails
	return &result.Result{
		Format: result.Format, ID: hex.EncodeToString(id), Started: r.now(),
		Scenario: r.loaded.Name, Description: r.scenario.Description, Engine: r.options.Engine,
		Problems: []result.Problem{}, Metrics: map[string]float64{},
		Workload: r.scenario.Workload.Public(), PlannedFaults: r.scenario.Faults, Labels: r.options.Labels,
		Host: provenance.Host(), Revision: provenance.Revision(ctx, r.options.Checkout), Version: provenance.Version(),
	}
}

// chooseEngine returns only bad input. Having no engine is an outcome, which start reports.
func (r *run) chooseEngine(ctx context.Context) error {
	loopback := slices.ContainsFunc(r.scenario.Workload.Hosts(), func(host string) bool {
		return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	})
	chosen, why, err := choose.Engine(ctx, choose.Request{
		Name: r.options.Engine, KubeContext: r.options.KubeContext, KubeNamespace: r.options.KubeNamespace,
		LoopbackBroker: loopback,
	})
	if exit.Code(err) == exit.BadInput {
		return err
	}
	if r.engineErr = err; err != nil {
		return nil
	}
	info, needs := chosen.Info(), r.loaded.Estimate()
	if err := cmp.Or(faults.Check(r.scenario.Faults, info), needs.Check(info.MemoryBytes, info.FreeDiskBytes)); err != nil {
		_ = chosen.Close() // nothing was opened on it
		return exit.Input(err)
	}
	r.engine, r.result.Engine = chosen, info.Name
	host := &r.result.Host
	if info.Cluster != "" { // this machine's hardware says nothing of the run
		*host = result.Host{Name: cmp.Or(os.Getenv("PERFRUN_HOST"), info.Cluster)}
	}
	host.OS, host.Arch, host.CPUs = cmp.Or(info.OS, host.OS), cmp.Or(info.Arch, host.Arch), cmp.Or(info.CPUs, host.CPUs)
	host.MemoryBytes, host.EngineVersion = info.MemoryBytes, info.Version
	if why != "" {
		why = " (" + why + ")"
	}
	r.say(fmt.Sprintf("run %s: %s on the %s engine%s", r.result.ID, r.loaded.Name, info.Name, why))
	if warning := needs.Warning(info.FreeDiskBytes); warning != "" {
		r.warn(result.Warning{Kind: result.KindEngine, Message: warning})
	}
	if loopback && info.Isolated {
		r.warn(result.Warningf(result.KindEngine, "", "workload.url is on loopback, which in a container is that container itself: for a broker on this machine, use --engine local"))
	}
	return nil
}

func (r *run) makeDirectory() (err error) {
	if r.dir, err = result.MakeDir(r.options.Output, r.loaded.Name); err != nil {
		return err
	}
	// Of two runs given one directory, only the first gets to make this file.
	claim, err := os.OpenFile(filepath.Join(r.dir, result.ResolvedFile), os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_ = claim.Close()
	for name, content := range r.loaded.Files() {
		path := filepath.Join(r.dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return newfile.Replace(filepath.Join(r.dir, result.ResolvedFile), r.loaded.ResolvedYAML())
}
