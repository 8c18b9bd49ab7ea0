package imagejob

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
)

// Inspect asks what an image holds.
type Inspect struct {
	Program   string   // the first word of the command, if known
	Java      string   // how the command names java, if it does
	Variables []string // whose values to report
}

// Facts describes an image, or the host on the local engine.
type Facts struct {
	OS, Arch string // as GOOS and GOARCH

	Java        string // the path of the java that the command would start; empty if there is none
	JavaVersion string
	JavaModules []string // empty before JDK 9

	Script string // the start of the program, if it is a script
	Binary string // its file name with links followed, if it is not
	Static bool

	BareMusl      bool   // the C library is musl, and its debug file is missing
	AsyncProfiler string // the image's own library
	Env           map[string]string
}

func (i *Inspect) run() *Facts {
	facts := &Facts{OS: runtime.GOOS, Arch: runtime.GOARCH, Env: map[string]string{}, AsyncProfiler: findAsyncProfiler()}
	for _, name := range i.Variables {
		if value, ok := os.LookupEnv(name); ok {
			facts.Env[name] = value
		}
	}
	program := resolve(i.Program)
	if head := readStart(program, 256<<10); bytes.HasPrefix(head, []byte("#!")) {
		facts.Script = string(head)
	} else if head != nil {
		facts.Binary = filepath.Base(program)
	}
	facts.Java = resolve(os.ExpandEnv(i.Java), os.ExpandEnv("$JAVA_HOME/bin/java"), "java")
	facts.JavaVersion, facts.JavaModules = javaRelease(facts.Java, "JAVA_VERSION"), strings.Fields(javaRelease(facts.Java, "MODULES"))

	// The program's own loader decides, since a glibc image may have musl beside it.
	loader, known := facts.readELF(program)
	facts.Static = known && loader == ""
	if loader == "" {
		loader, _ = facts.readELF(facts.Java)
	}
	if musl, _ := filepath.Glob("/lib/ld-musl-*.so.1"); loader == "" && len(musl) > 0 {
		loader = musl[0]
	}
	facts.BareMusl = strings.Contains(loader, "ld-musl") && !hasSymbols(loader)
	return facts
}

// resolve gives the real path of the first name that is a program.
func resolve(names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			path, _ = filepath.Abs(path)
			path, _ = filepath.EvalSymlinks(path)
			return path
		}
	}
	return ""
}

func readStart(path string, limit int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, limit))
	return head
}

// javaRelease reads a key of the JDK's release file.
func javaRelease(java, key string) string {
	line := regexp.MustCompile(`(?m)^` + key + `="([^"]*)"`)
	for _, release := range []string{"../../release", "../../../release"} { // JDK 8 has java in jre/bin
		if found := line.FindSubmatch(readStart(filepath.Join(java, release), 64<<10)); java != "" && found != nil {
			return string(found[1])
		}
	}
	return ""
}

// readELF takes the architecture from a program, which under emulation is not perfrun's.
func (f *Facts) readELF(path string) (loader string, known bool) {
	file, err := elf.Open(path)
	if err != nil {
		return "", false
	}
	defer func() { _ = file.Close() }()
	f.Arch = Arch(file.Machine)
	loader, _ = engine.Interpreter(file)
	return loader, true
}

// Arch names an ELF machine as GOARCH does.
func Arch(machine elf.Machine) string {
	switch machine {
	case elf.EM_X86_64:
		return "amd64"
	case elf.EM_AARCH64:
		return "arm64"
	}
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}

func hasSymbols(library string) bool {
	target, _ := filepath.EvalSymlinks(library)
	for _, path := range []string{library, target} {
		if _, err := os.Stat("/usr/lib/debug" + path + ".debug"); err == nil {
			return true
		}
	}
	file, err := elf.Open(library)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return file.Section(".symtab") != nil
}

// findAsyncProfiler passes over releases before 3.0, which cannot sample without privileges.
func findAsyncProfiler() string {
	for _, dir := range []string{
		os.Getenv("ASYNC_PROFILER_HOME") + "/lib", "/opt/async-profiler*/lib", "/async-profiler*/lib",
		"/usr/local/async-profiler*/lib", "/usr/local/lib", "/usr/lib",
	} {
		found, _ := filepath.Glob(dir + "/libasyncProfiler.so")
		for _, path := range found {
			if bytes.Contains(readStart(path, 64<<20), []byte("ctimer")) {
				return path
			}
		}
	}
	return ""
}
