package result

import "fmt"

// Setup is what a component was given to run. Placeholders are left unfilled and
// secrets are masked, so that two runs of one thing record the same.
type Setup struct {
	Builtin    string            `json:"builtin,omitempty"`
	Entrypoint []string          `json:"entrypoint,omitempty"`
	Command    []string          `json:"command,omitempty"`
	Client     []string          `json:"client,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	JVMFlags   []string          `json:"jvmFlags,omitempty"`
	User       string            `json:"user,omitempty"`
	Volumes    map[string]string `json:"volumes,omitempty"`
	// Options are its settings for memory accounting and Kubernetes, as JSON.
	Options map[string]string `json:"options,omitempty"`
	Files   []CopiedFile      `json:"files,omitempty"`

	// On the local engine, Program is what was started, and Uses are the other files that its command names.
	Program *HostFile  `json:"program,omitempty"`
	Uses    []HostFile `json:"uses,omitempty"`

	// Build is how perfrun built it from the run's revision, if it did.
	Build string `json:"build,omitempty"`
	// SelfContained says that the hashes cover all that it runs, as they do not for a script.
	SelfContained bool `json:"selfContained,omitempty"`
}

// Digest identifies a file's content.
type Digest struct {
	SHA256 string `json:"sha256,omitempty"` // empty if it was not hashed
	// Secret says that the file holds secrets, which the hash leaves out.
	Secret bool `json:"secret,omitempty"`
}

// HostFile is a file or folder of the machine that a local component runs on.
type HostFile struct {
	Path string `json:"path"`
	Digest
	Built bool `json:"built,omitempty"` // it is in the checkout of a build
}

// The values of CopiedFile.Effect.
const (
	Replaced = "replaced"
	Added    = "added"
)

// CopiedFile is an entry of a component's files, or one file of a folder there.
type CopiedFile struct {
	Path string `json:"path"`
	Digest
	Executable bool   `json:"executable,omitempty"`
	Effect     string `json:"effect,omitempty"` // empty if the engine cannot tell
	// Stray marks a library or program that was added, and that the component is not told to use.
	Stray bool `json:"stray,omitempty"`
}

// StrayText words the warning about a component's stray files, of which there is at least one.
func StrayText(owner string, paths []string) string {
	what := paths[0]
	if len(paths) > 1 {
		what += fmt.Sprintf(" (and %d more)", len(paths)-1)
	}
	return fmt.Sprintf("%s: %s replaced no file, and no command or variable names it; "+
		"if it is meant as a patch, the original still ran, so correct its path in files", owner, what)
}
