package profile

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Paths inside a component.
const (
	toolDir      = "/perfrun-profiler"
	recordingDir = "/perfrun-recordings"
	profilerLog  = "async-profiler.log"
)

// jfrRecorder records a JVM or a native program from its start, to be cut afterwards.
// Starting at the window would put the profiler's own start-up into the figures.
type jfrRecorder struct {
	replica
	plan        *plan
	root        string
	libraryPath string // as its programs see it
	helpersToo  bool   // every JVM in it records

	finished   bool
	recordings []*capture
	log        string // what async-profiler complained of
}

// attach changes the replica's Spec so that it records. It gives nil if there is nothing to record with.
func (p *plan) attach(r replica) (recorder, error) {
	if p.runtime == runtimeGo {
		return &goRecorder{replica: r}, nil
	}
	if p.library == nil && p.configuration == nil {
		return nil, nil
	}
	recorder := &jfrRecorder{replica: r, plan: p, root: p.run.Scope.Root(r.Name)}
	if err := checkRoot(r.Name, recorder.root); err != nil {
		return nil, err
	}
	volumes := map[string]scenario.Volume{recordingDir: {Type: "disk"}}
	maps.Copy(volumes, r.Spec.Volumes)
	r.Spec.Volumes, r.Spec.Agent = volumes, true
	if p.image != "" {
		r.Spec.Image = p.image
	}
	if p.library != nil {
		r.Spec.PerfEvents = p.profiling.PerfEvents
		if recorder.libraryPath = p.library.path; p.library.content != nil {
			recorder.libraryPath = recorder.addFile(libraryName, p.library.content)
		}
	}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return nil, err
	}
	if p.runtime == runtimeNative {
		recorder.preload()
		return recorder, nil
	}
	return recorder, recorder.addJVMOptions()
}

// checkRoot refuses a replica's folder whose path would split the options of a profiler or of jfr configure.
func checkRoot(name, root string) error {
	if strings.ContainsAny(root, ",=% ") {
		return fmt.Errorf("%s cannot be profiled in %s, since a profiler's options cannot hold that path; set TMPDIR to a folder without spaces, commas, = or %% in its path", name, root)
	}
	return nil
}

func (j *jfrRecorder) addFile(name string, content []byte) (path string) {
	j.Spec.Files = append(slices.Clip(j.Spec.Files), engine.File{Path: toolDir + "/" + name, Content: content, Mode: 0o755})
	return j.root + toolDir + "/" + name
}

func (j *jfrRecorder) dir() string { return j.root + recordingDir }

// command is the command for async-profiler. The process id and time give each start a file of its own.
// Only closed chunks survive a kill, so chunks are short. With jfrsync that would not help: it writes them all at the end.
func (j *jfrRecorder) command(jfrsync string) string {
	options := []string{"start", "jfr", "jfropts=3"} // no system properties, and no JVM arguments
	switch {
	case jfrsync != "":
		options = []string{"start", "jfrsync=" + jfrsync}
	case j.plan.runtime == runtimeNative:
		options = append(options, "chunktime="+imagejob.NativeChunkTime.String())
	default:
		options = append(options, "chunktime=10s")
	}
	return strings.Join(append(options, j.plan.options, "log="+j.dir()+"/"+profilerLog, "file="+j.dir()+"/%p-%t.jfr"), ",")
}

func (j *jfrRecorder) preload() {
	j.plan.program.AppendEnv(j.Target, "LD_PRELOAD", "", j.libraryPath)
	jvm.SetEnv(j.Target, "ASPROF_COMMAND", j.command(""))
}

var recorderOptions = regexp.MustCompile(`-XX:FlightRecorderOptions[:=]`)

func (j *jfrRecorder) addJVMOptions() (err error) {
	var options []string
	var settings string
	if c := j.plan.configuration; c != nil {
		path, _ := j.file(configurationFile)
		if err := newfile.Replace(path, c.content); err != nil {
			return err
		}
		settings = j.addFile(configurationFile, c.content)
		// On the volume, the repository outlives a kill.
		if repository := "repository=" + j.dir() + "/" + imagejob.Repository; j.setsRepository() {
			j.warn("%s sets its own JFR repository, so nothing can be salvaged if it is killed", j.Name)
		} else if !jvm.ExtendOption(j.Target, recorderOptions, repository+",") {
			options = append(options, "-XX:FlightRecorderOptions="+repository)
		}
	}
	if j.plan.library != nil {
		options = append(options, "-agentpath:"+j.libraryPath+"="+j.command(settings))
	} else {
		// Without maxsize=0 the JVM would drop all but the last 250 MB.
		options = append(options, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", fmt.Sprintf(
			"-XX:StartFlightRecording=name=%s,settings=%s,maxsize=0,dumponexit=true,filename=%s", imagejob.RecordingName, settings, j.dir()))
		if j.plan.program.Release() >= 17 {
			options = append(options, "-Xlog:jfr+startup=off") // a client's standard output is its protocol
		}
	}
	j.helpersToo, err = j.plan.program.AddOptions(j.Target, options...)
	return err
}

var ownRepository = regexp.MustCompile(`-XX:FlightRecorderOptions[:=]\S*repository=`)

func (j *jfrRecorder) setsRepository() bool { return jvm.ExtendOption(j.Target, ownRepository, "") }
