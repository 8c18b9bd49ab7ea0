package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/scripts/internal/contest"
)

const buildTarget = 90 // seconds

// build times the README's first command once, with an empty build cache and the modules already downloaded.
func (b *bench) build(ctx context.Context) error {
	graph := filepath.Join(b.scratch, "actions.json")
	_, wall, err := b.timeRun(ctx, "env", "GOCACHE="+filepath.Join(b.scratch, "cache"), "go", "run", "-debug-actiongraph="+graph, "./cmd/perfrun", "run", "quickstart")
	if err != nil {
		return err
	}
	modules, err := modulesByPackage(ctx)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(graph)
	if err != nil {
		return err
	}
	var actions []struct {
		Mode, Package   string
		CmdUser, CmdSys time.Duration
	}
	if err := json.Unmarshal(data, &actions); err != nil {
		return err
	}
	spent := map[string]time.Duration{}
	var total time.Duration
	for _, action := range actions {
		name := modules[action.Package]
		if action.Mode == "link" {
			name = "linking"
		}
		spent[name] += action.CmdUser + action.CmdSys
		total += action.CmdUser + action.CmdSys
	}
	fmt.Printf("\nThe first build takes %.0f s of CPU time, most of it for:\n", total.Seconds())
	names := slices.SortedFunc(maps.Keys(spent), func(a, b string) int { return cmp.Compare(spent[b], spent[a]) })
	for _, name := range names[:min(len(names), 25)] {
		fmt.Printf("%6.1f s  %s\n", spent[name].Seconds(), name)
	}
	binary, err := os.Stat(b.perfrun)
	if err != nil {
		return err
	}
	b.verdicts.Judge(wall <= buildTarget, "build: the first command takes %.0f s, for %d packages and %d MB (target %d s)", wall, len(modules), binary.Size()/1e6, buildTarget)
	return nil
}

func modulesByPackage(ctx context.Context) (map[string]string, error) {
	out, err := contest.Command(ctx, "go", "list", "-deps", "-f", "{{.ImportPath}} {{with .Module}}{{.Path}}{{else}}the standard library{{end}}", "./cmd/perfrun").Output()
	modules := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, module, _ := strings.Cut(strings.TrimSpace(line), " ")
		modules[name] = module
	}
	return modules, err
}
