package agentbinary

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/perfrun/perfrun/internal/exit"
)

const mainPackage = modulePath + "/cmd/perfrun"

// Executable returns the perfrun that agents are started from on this machine: the path asked for, else
// the running program if that is perfrun, else one built from the source that this program imports,
// else the perfrun on PATH. Any other program would not answer as an agent, and might start runs of its own without end.
func Executable(ctx context.Context, request Request) (string, error) {
	if request.Path != "" {
		return filepath.Abs(request.Path)
	}
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding this program's own executable: %w; name an agent with --agent", err)
	}
	// The build information names the main package, whatever the file is called.
	// A test binary may carry that of the package under test.
	if info, ok := debug.ReadBuildInfo(); ok && info.Path == mainPackage && !testing.Testing() {
		return self, nil
	}
	built, buildErr := build(ctx, request, platform{runtime.GOOS, runtime.GOARCH}, self, findSource(ctx))
	if buildErr == nil || errors.Is(buildErr, ErrWouldBuild) || ctx.Err() != nil {
		return built, buildErr
	}
	problem := "there is none on PATH"
	if path, err := exec.LookPath("perfrun"); err == nil {
		if info, err := buildinfo.ReadFile(path); err == nil && info.Path == mainPackage {
			return path, nil
		}
		problem = path + " is another program"
	}
	return "", exit.Inputf("a run needs a perfrun executable for its agents, but this program is not perfrun, %s, and %v; "+
		"set Options.Agent to one, or put one on PATH with `go install %s`", problem, buildErr, mainPackage)
}
