package memory

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/engine"
)

const (
	jvmHeap    = "JVM heap"
	jvmObjects = jvmHeap + "/objects"
	direct     = "direct buffers"
)

// reading is one line of the Java sampler's.
type reading map[string]int64

func parseReading(line string) reading {
	r := reading{}
	for pair := range strings.SplitSeq(line, "\t") {
		key, text, _ := strings.Cut(pair, "=")
		if value, err := strconv.ParseInt(text, 10, 64); err == nil && value >= 0 && value < 1<<50 && len(key) < 64 {
			r[key] = value
		}
	}
	return r
}

func (r reading) at() time.Time { return time.UnixMilli(r["at"]).UTC() }

// usage is the kernel's part. Where the JVM could see none, its own accounts are all there is.
func (r reading) usage() (usage engine.Usage, ok bool) {
	if resident := r["VmRSS:"] << 10; resident > 0 {
		usage = engine.Usage{Memory: resident, File: resident - r["RssAnon:"]<<10, MemorySource: engine.SourceProcess}
	} else {
		usage.Memory, usage.Kernel = r["total"], r["kmem"]
		usage.SetMemoryParts(r)
	}
	// ZGC keeps its heap in shared memory, which the kernel counts as page cache.
	if r["heap.shared"] == 1 {
		usage.File -= min(r["shmem"]+r["total_shmem"]+r["RssShmem:"]<<10, r["heap.committed"], usage.File)
	}
	return usage, usage.Memory > 0
}

func (r reading) accounts() accounts {
	// The JDK's count of direct memory includes Netty's only when Netty allocates through the JDK.
	buffers := max(r["direct"]+r["netty.apart"], r["netty.within"])
	a := accounts{jvmObjects: r["heap.used"], jvmHeap + free: max(r["heap.committed"]-r["heap.used"], 0), "metaspace": r["metaspace"], "code": r["code"]}
	for key, bytes := range r {
		category, tracked := strings.CutPrefix(key, "nmt.")
		_, hasOther := r["nmt.Other"]
		switch {
		// Native memory tracking repeats what the memory pools have counted. The shared class space is a mapped file.
		case !tracked || slices.Contains([]string{"Java Heap", "Class", "Metaspace", "Code", "Shared class space"}, category):
		case category == "Other" || category == "Internal" && !hasOther: // direct buffers are in there
			a["JVM native/"+category] = max(bytes-buffers, 0)
		default:
			a["JVM native/"+strings.ReplaceAll(category, "/", " ")] = bytes
		}
	}
	a[direct] = buffers
	return a
}

// jvmProcess is the readings of one JVM.
type jvmProcess struct {
	path  string
	times []time.Time
}

func (l jvmProcess) each(visit func(reading)) error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		// A whole line ends with a tab.
		if r := parseReading(lines.Text()); r["at"] > 0 && strings.HasSuffix(lines.Text(), "\t") {
			visit(r)
		}
	}
	return lines.Err()
}

// jvmProcesses lists the JVMs that wrote into dir.
func jvmProcesses(dir string) (all []jvmProcess) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		process := jvmProcess{path: filepath.Join(dir, entry.Name())}
		if filepath.Ext(process.path) == ".samples" && process.each(func(r reading) { process.times = append(process.times, r.at()) }) == nil && len(process.times) > 0 {
			all = append(all, process)
		}
	}
	return all
}

// serverProcesses puts the earliest first. Of JVMs that ran at the same time, such
// as a server and its probe, it keeps the longest lived.
func serverProcesses(all []jvmProcess) (processes []jvmProcess) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b jvmProcess) int { return cmp.Compare(len(b.times), len(a.times)) })
	for _, process := range all {
		overlaps := func(other jvmProcess) bool {
			return !process.times[0].After(other.times[len(other.times)-1]) && !other.times[0].After(process.times[len(process.times)-1])
		}
		if !slices.ContainsFunc(processes, overlaps) {
			processes = append(processes, process)
		}
	}
	slices.SortFunc(processes, func(a, b jvmProcess) int { return a.times[0].Compare(b.times[0]) })
	return processes
}
