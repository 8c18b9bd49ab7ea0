package result

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perfrun/perfrun/internal/newfile"
)

// The files of a run directory.
const (
	File         = "result.json"
	SamplesFile  = "samples.jsonl"
	ResolvedFile = "resolved.yaml"
	PageFile     = "index.html"
	ReadmeFile   = "README.md"
	LogFile      = "container.log"
)

const (
	maxResultBytes = 256 << 20
	maxSampleBytes = 16 << 20
)

// ComponentDir is where a replica's files are, relative to the run directory.
func ComponentDir(name string) string { return filepath.Join("components", name) }

// Write saves r as dir's result.json.
func Write(dir string, r *Result) error {
	if err := newfile.ReplaceJSON(filepath.Join(dir, File), newStored(r)); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(dir, UnfinishedFile)) // if it stays, result.json still counts first
	return nil
}

// Read loads dir's result.json. A run that has yet to write one is read as interrupted.
func Read(dir string) (*Result, error) {
	source := Source(dir)
	path := filepath.Join(dir, source)
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a run directory: %w", dir, err)
	}
	if info.Size() > maxResultBytes {
		return nil, fmt.Errorf("%s is above %d MiB, so no run of perfrun wrote it", path, maxResultBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r stored
	err = json.Unmarshal(data, &r)
	switch {
	case r.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this perfrun reads up to %d: upgrade perfrun", path, r.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	case r.Format < 1 || r.Status == "":
		return nil, fmt.Errorf("%s has no format or status, so no run of perfrun wrote it", path)
	}
	if source == UnfinishedFile {
		r.addRemains(dir)
	}
	return r.result(), nil
}

// EachSample visits dir's samples in order, up to a line that a crash cut
// short. A run that never started has none.
func EachSample(dir string, visit func(Sample)) error {
	file, err := os.Open(filepath.Join(dir, SamplesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return eachLine(file, visit)
}

// eachLine decodes a file of JSON lines, up to one that is cut short, and closes it.
func eachLine[Line any](file *os.File, visit func(Line)) error {
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxSampleBytes)
	for lines.Scan() {
		var sample Line
		if json.Unmarshal(lines.Bytes(), &sample) != nil {
			break
		}
		visit(sample)
	}
	return lines.Err()
}
