package agentbinary

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/perfrun/perfrun/internal/exit"
)

const mainPackage = modulePath + "/cmd/perfrun"

// Executable returns the perfrun that agents are started from: the given path, else the
// running program if that is perfrun, else the perfrun on PATH. Any other program would
// not answer as an agent, and might start runs of its own without end.
func Executable(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	// The build information names the main package, whatever the file is called.
	// A test binary may carry that of the package under test.
	if info, ok := debug.ReadBuildInfo(); ok && info.Path == mainPackage && !testing.Testing() {
		self, err := os.Executable()
		if err != nil {
			return "", fmt.Errorf("finding perfrun's own executable: %w; name an agent with --agent", err)
		}
		return self, nil
	}
	problem := "there is none on PATH"
	if path, err := exec.LookPath("perfrun"); err == nil {
		if info, err := buildinfo.ReadFile(path); err == nil && info.Path == mainPackage {
			return path, nil
		}
		problem = path + " is another program"
	}
	return "", exit.Inputf("a run needs a perfrun executable for its agents, but this program is not perfrun and %s; "+
		"set Options.Agent to one, or put one on PATH with `go install %s`", problem, mainPackage)
}
