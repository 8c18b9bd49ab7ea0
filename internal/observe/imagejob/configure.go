package imagejob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Configure asks the JDK's jfr tool to merge configurations.
type Configure struct {
	Java   string
	Inputs []string // names of the JDK's configurations, and paths
}

// Merged is the outcome of a Configure.
type Merged struct {
	Content []byte // empty if the runtime has no Flight Recorder
	// NoTool says that there is no jfr configure, and Content is the JDK's profile as it is.
	NoTool bool
	// Refusal is the tool's message about the inputs.
	Refusal string
}

func (c *Configure) run(ctx context.Context) (*Merged, error) {
	bin := filepath.Dir(c.Java)
	tool := resolve(filepath.Join(bin, "jfr"))
	fallback := &Merged{NoTool: true, Content: readStart(filepath.Join(bin, "../lib/jfr/profile.jfc"), 4<<20)}
	if tool == "" {
		return fallback, nil
	}
	dir, err := os.MkdirTemp("", "perfrun-jfc")
	if err != nil {
		return nil, fmt.Errorf("jfr configure needs a temporary folder; set TMPDIR to a writable one: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	cmd := exec.CommandContext(ctx, tool, "configure", "--input", strings.Join(c.Inputs, ","), "--output", "merged.jfc")
	cmd.Dir = dir
	// The component's own JVM options are not for this JVM.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "JAVA_TOOL_OPTIONS" || name == "_JAVA_OPTIONS" || name == "LD_PRELOAD"
	})
	output, err := cmd.CombinedOutput()
	var failed *exec.ExitError
	switch _, message, refused := bytes.Cut(output, []byte("jfr configure: ")); {
	case err == nil:
		content, err := os.ReadFile(filepath.Join(dir, "merged.jfc"))
		return &Merged{Content: content}, err
	case bytes.Contains(output, []byte("unknown command")): // before JDK 17
		return fallback, nil
	case refused && errors.As(err, &failed):
		line, _, _ := bytes.Cut(message, []byte("\n"))
		return &Merged{Refusal: "jfr configure: " + string(line)}, nil
	}
	return nil, fmt.Errorf("%s configure: %w: %.600s", tool, err, bytes.TrimSpace(output))
}
