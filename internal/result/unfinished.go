package result

import (
	"os"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/newfile"
)

// UnfinishedFile stands in for result.json until the run is over. It has another
// name because a result.json tells scripts, batches and experiments that it is.
const UnfinishedFile = "unfinished.json"

// WriteUnfinished saves what is known of a run at its start, as the result that it has if it never ends.
func WriteUnfinished(dir string, r Result) error {
	r.Status, r.LogsKept = Interrupted, true
	r.Problems = []Problem{{Kind: KindInterrupted, Message: "the run has no verdict: its launcher was killed, or is still running"}}
	return newfile.ReplaceJSON(filepath.Join(dir, UnfinishedFile), newStored(&r))
}

// Source names the file of dir that Read reads.
func Source(dir string) string {
	for _, name := range []string{File, UnfinishedFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return name
		}
	}
	return File
}

// addRemains completes an unfinished run with the logs and samples that it left.
func (r *Result) addRemains(dir string) {
	r.Status, r.Finished = Interrupted, r.Started
	_ = EachSample(dir, func(sample Sample) { r.Finished = sample.At }) // the report tells of unreadable samples
	entries, _ := os.ReadDir(filepath.Join(dir, ComponentDir("")))
	for _, entry := range entries {
		log := filepath.Join(ComponentDir(entry.Name()), LogFile)
		if _, err := os.Stat(filepath.Join(dir, log)); err == nil {
			r.Components = append(r.Components, Component{Name: entry.Name(), Component: entry.Name(), Log: log})
		}
	}
}
