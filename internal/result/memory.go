package result

import (
	"os"
	"path/filepath"
	"time"
)

// MemoryFile holds a component's MemorySamples, one a line, in its folder.
const MemoryFile = "memory.jsonl"

// Ledger is where a replica's memory went.
type Ledger struct {
	Source  string    `json:"source"`            // of the total: cgroup v1, cgroup v2 or process
	Runtime string    `json:"runtime,omitempty"` // jvm or go, where its accounts were read
	Limit   int64     `json:"limit,omitempty"`
	At      time.Time `json:"at"` // of the last sample
	Tree    Account   `json:"tree"`

	Growth           *Growth        `json:"growth,omitempty"`
	OutOfMemory      *OutOfMemory   `json:"outOfMemory,omitempty"` // the first time
	OutOfMemoryAgain []*OutOfMemory `json:"outOfMemoryAgain,omitempty"`
	HeapDumps        []string       `json:"heapDumps,omitempty"`
}

// AllOutOfMemory lists each time that the replica ran out of memory, the earliest first.
func (l *Ledger) AllOutOfMemory() []*OutOfMemory {
	if l == nil || l.OutOfMemory == nil {
		return nil
	}
	return append([]*OutOfMemory{l.OutOfMemory}, l.OutOfMemoryAgain...)
}

// Account is a node of the ledger. Its Bytes are the sum of its children's,
// which are listed largest first. Peaks come at different times, and do not add up.
type Account struct {
	Name     string    `json:"name"`
	Bytes    int64     `json:"bytes"`
	Peak     int64     `json:"peak"`
	Threads  []string  `json:"threads,omitempty"` // that share it
	Children []Account `json:"children,omitempty"`
}

// Growth is a rise that went on all through the measurement.
type Growth struct {
	BytesPerSecond float64 `json:"bytesPerSecond"`
	Account        string  `json:"account"` // that grew most
}

// OutOfMemory is the limit that a replica hit.
type OutOfMemory struct {
	Cause string `json:"cause"`           // kernel, heap, direct, metaspace or native
	Limit int64  `json:"limit,omitempty"` // absent if unknown
	Error string `json:"error,omitempty"` // the JVM's own words

	At      time.Time `json:"at,omitzero"`
	Repeats int       `json:"repeats,omitempty"` // further errors of this cause that are counted with it
	// Tree is the ledger of the process that ran out, from its sample at SampledAt. Its peaks are those until then.
	Tree      *Account  `json:"tree,omitempty"`
	SampledAt time.Time `json:"sampledAt,omitzero"`
}

// EventOutOfMemory names the event of an OutOfMemory.
const EventOutOfMemory = "Out of memory"

// MemorySample is the ledger at one instant. Its keys are the paths of the
// leaves, so that no byte is in two of them.
type MemorySample struct {
	At    time.Time        `json:"at"`
	Bytes map[string]int64 `json:"bytes"`
}

// EachMemorySample streams a component's samples, up to a line that is cut short.
func EachMemorySample(dir, component string, visit func(MemorySample)) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	file, err := root.Open(filepath.Join(ComponentDir(component), MemoryFile))
	if err != nil {
		return err
	}
	return eachLine(file, visit)
}
