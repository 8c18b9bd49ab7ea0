package imagejob

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Repository is the folder, among the recordings, for the JVMs' JFR repositories.
	Repository = "repository"
	// RecordingName names a plain JFR recording.
	RecordingName = "perfrun"
	// NativeChunkTime is the shortest chunk that async-profiler writes.
	NativeChunkTime = 5 * time.Second
)

// Finish completes the recordings in Dir while their processes go on running.
// Waiting for an exit would not do: a start script may keep SIGTERM from the
// JVM, and a shutdown hook may halt it in the middle of writing.
type Finish struct {
	Dir     string
	Library string // async-profiler's; empty for plain JFR
	Native  bool
}

func (f *Finish) run(ctx context.Context) error {
	var pids []int
	for _, path := range Recordings(f.Dir) {
		if pid := PID(path); !slices.Contains(pids, pid) && writesTo(pid, f.Dir) {
			pids = append(pids, pid)
		}
	}
	if len(pids) == 0 {
		return errors.New("no process is recording")
	}
	if f.Native {
		return f.awaitChunks(ctx, pids)
	}
	var failures error
	for _, pid := range pids {
		failures = errors.Join(failures, f.stop(ctx, pid))
	}
	return failures
}

func (f *Finish) stop(ctx context.Context, pid int) error {
	if !isJVM(pid) {
		return nil
	}
	if f.Library == "" {
		path := filepath.Join(f.Dir, fmt.Sprintf("%d-%d.jfr", pid, time.Now().UnixNano()))
		text, err := attach(ctx, pid, "jcmd", fmt.Sprintf(`JFR.stop name=%s filename="%s"`, RecordingName, path), "", "")
		if err == nil && WholeBytes(path) == 0 {
			err = errors.New(text)
		}
		return err
	}
	// Without quiet it would write to standard output, which for a client is its protocol.
	// JDK 8 prints the agent's code alone, later ones "return code: 0".
	text, err := attach(ctx, pid, "load", f.Library, "true", "stop,quiet")
	if words := strings.Fields(text); err == nil && len(words) > 0 && words[len(words)-1] != "0" {
		err = errors.New(text)
	}
	return err
}

// awaitChunks lets each open chunk end. A native program cannot be told to stop
// recording, and its samples have no stacks until their chunk is closed.
func (f *Finish) awaitChunks(ctx context.Context, pids []int) error {
	open := map[string]int64{}
	for _, path := range Recordings(f.Dir) { // in order of time, so a pid's last file is its open one
		if pid := PID(path); slices.Contains(pids, pid) {
			for earlier := range open {
				if PID(earlier) == pid {
					delete(open, earlier)
				}
			}
			open[path] = WholeBytes(path)
		}
	}
	for path, before := range open {
		err := poll(ctx, 3*NativeChunkTime, func() error {
			if WholeBytes(path) <= before && writesTo(PID(path), f.Dir) {
				return errors.New("async-profiler did not close its chunk")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Recordings lists the files and the JFR repositories in a folder of recordings.
func Recordings(dir string) []string {
	var paths []string
	for _, folder := range []string{dir, filepath.Join(dir, Repository)} {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); PID(path) > 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Files are PID-TIME.jfr or hotspot-pid-PID-....jfr, and repositories DATE_TIME_PID.
var pidInName = regexp.MustCompile(`^(?:hotspot-pid-)?(\d+)-.*\.jfr$|^(?:\d+_){6}(\d+)$`)

// PID is the process that a recording's name points to, or 0.
func PID(path string) int {
	found := pidInName.FindStringSubmatch(filepath.Base(path))
	if found == nil {
		return 0
	}
	pid, _ := strconv.Atoi(found[1] + found[2])
	return pid
}

// writesTo checks that a process is the one that records, since process ids are reused.
func writesTo(pid int, dir string) bool {
	dir, _ = filepath.EvalSymlinks(dir)
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		return strings.HasPrefix(target, dir+"/")
	})
}

// WholeBytes is the length of the finished chunks that a recording starts with.
func WholeBytes(path string) (whole int64) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	for header := make([]byte, 24); err == nil; {
		if _, err = file.ReadAt(header, whole); err != nil {
			break
		}
		size, constants := int64(binary.BigEndian.Uint64(header[8:])), binary.BigEndian.Uint64(header[16:])
		if string(header[:4]) != "FLR\x00" || constants == 0 || size < int64(len(header)) || size > info.Size()-whole {
			break
		}
		whole += size
	}
	return whole
}

func recordedBytes(dir string) (total int64) {
	for _, path := range Recordings(dir) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}
