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
	// Netty allocates either behind the JDK's back, or through it and so within its count.
	buffers := max(r["direct"]+r["netty.apart"], r["netty.within"])
	a := accounts{jvmObjects: r["heap.used"], jvmHeap + free: max(r["heap.committed"]-r["heap.used"], 0), "metaspace": r["metaspace"], "code": r["code"]}
	for key, bytes := range r {
		category, tracked := strings.CutPrefix(key, "nmt.")
		_, hasOther := r["nmt.Other"]
		switch {
		// Tracking sees again what the pools have counted. The shared class space is a mapped file.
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

// jvmLife is the readings of one JVM.
type jvmLife struct {
	path  string
	times []time.Time
}

func (l jvmLife) each(visit func(reading)) error {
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

// serverLives lists the JVMs that wrote into dir, the earliest first. Of those that
// ran at the same time, such as a server and its probe, it keeps the longest lived.
func serverLives(dir string) (lives []jvmLife) {
	entries, _ := os.ReadDir(dir)
	var all []jvmLife
	for _, entry := range entries {
		life := jvmLife{path: filepath.Join(dir, entry.Name())}
		if filepath.Ext(life.path) == ".samples" && life.each(func(r reading) { life.times = append(life.times, r.at()) }) == nil && len(life.times) > 0 {
			all = append(all, life)
		}
	}
	slices.SortStableFunc(all, func(a, b jvmLife) int { return cmp.Compare(len(b.times), len(a.times)) })
	for _, life := range all {
		overlaps := func(other jvmLife) bool {
			return !life.times[0].After(other.times[len(other.times)-1]) && !other.times[0].After(life.times[len(life.times)-1])
		}
		if !slices.ContainsFunc(lives, overlaps) {
			lives = append(lives, life)
		}
	}
	slices.SortFunc(lives, func(a, b jvmLife) int { return a.times[0].Compare(b.times[0]) })
	return lives
}
