package profile

import (
	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/newfile"
)

// addSampleTimes saves when the CPU samples were taken, for the report's flame graph of a selected time.
func (g *goRecorder) addSampleTimes(a *analysis) error {
	if a.view("cpu") == nil {
		return nil
	}
	var parts []*pprof.Profile
	for _, content := range g.recording.CPU {
		part, err := pprof.ParseData(content)
		if err != nil {
			return err
		}
		parts = append(parts, readable(part))
	}
	content, err := recording.EncodeSampleTimes(parts, g.recording.Times, g.Offset)
	if err != nil {
		return err
	}
	path, name := g.file(a.Name + ".measurement.cpu.times.json.gz")
	if err := newfile.Replace(path, content); err != nil {
		return err
	}
	a.SampleTimes = name
	return nil
}
