package local

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
)

func (i *instance) command(argv []string) (request, error) {
	if len(argv) == 0 {
		return request{}, fmt.Errorf("no command to run in %s", i.spec.Name)
	}
	program, err := i.Locate(argv[0])
	if err != nil {
		return request{}, err
	}
	cmd := exec.Cmd{Env: slices.Concat(os.Environ(), []string{"PWD=" + i.root}, i.spec.Environ(), []string{i.scope.folder.mark()})}
	// Environ keeps the last value of each name.
	return request{Path: program, Args: append([]string{program}, argv[1:]...), Dir: i.root, Env: cmd.Environ()}, nil
}

// Locate looks for a bare name on the instance's PATH, and for a relative
// path among its own files and then where perfrun was started.
func (i *instance) Locate(name string) (string, error) {
	var candidates []string
	switch {
	case filepath.IsAbs(name):
		candidates = []string{name}
	case strings.Contains(name, "/"):
		candidates = []string{filepath.Join(i.root, name), name}
	default:
		search, ok := i.spec.Env["PATH"]
		if !ok {
			search = os.Getenv("PATH")
		}
		for _, dir := range filepath.SplitList(search) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return filepath.Abs(candidate)
		}
	}
	fix := "install it or correct the command"
	if i.spec.Image != "" {
		fix = "to run it in its image " + i.spec.Image + ", start Docker and use --engine docker"
	}
	return "", fmt.Errorf("%s: this machine has no executable %q; %s", i.spec.Name, name, fix)
}

// Libc tells the C library by the loader of the running program, or else of the command.
func (i *instance) Libc(context.Context) string {
	program, _ := i.Locate(slices.Concat(i.spec.Entrypoint, i.spec.Command)[0])
	if latest := i.current(); latest != nil && latest.main.running() {
		program = fmt.Sprintf("/proc/%d/exe", latest.main.pid)
	}
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	switch loader, _ := engine.Interpreter(file); {
	case loader == "":
		return "none"
	case strings.Contains(loader, "ld-musl"):
		return "musl"
	case strings.Contains(loader, "ld-linux"):
		return "glibc"
	}
	return ""
}
