package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/analysis/verdict"
	"github.com/perfrun/perfrun/internal/format/trace"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/report"
)

// write saves the result and its report. Logs go last, so that a failure here loses none.
func (r *run) write() error {
	res := r.result
	res.Finished, res.LogsKept = time.Now().UTC(), r.options.KeepLogs || !verdict.WhollyClean(res)
	var logs []string
	if r.cluster != nil {
		logs = r.accountForLogs()
	}
	res.MaskText(r.loaded.Mask)
	if err := result.Write(r.dir, res); err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	if err := trace.Export(r.dir, res); err != nil {
		return fmt.Errorf("cannot write the trace: %w", err)
	}
	if err := report.Write(r.dir); err != nil {
		return fmt.Errorf("cannot write the report: %w; perfrun report %s tries again", err, r.dir)
	}
	if !res.LogsKept {
		for _, log := range logs {
			// The folders go too if that leaves them empty.
			for path := log; path != "." && os.Remove(filepath.Join(r.dir, path)) == nil; {
				path = filepath.Dir(path)
			}
		}
	}
	return nil
}

// accountForLogs gives each problem its component's last lines, and lists every log.
func (r *run) accountForLogs() (logs []string) {
	res, helper := r.result, r.cluster.Helper
	for i, problem := range res.Problems {
		for _, m := range append(r.cluster.Find(problem.Component), helper) {
			if m.Name == problem.Component && problem.LastLines == nil {
				res.Problems[i].LastLines = m.LastLines()
			}
		}
	}
	logs = append(logs, helper.Describe().Log)
	if slices.ContainsFunc(res.Problems, func(p result.Problem) bool { return p.Component == helper.Name }) {
		res.Components = append(res.Components, helper.Describe())
	}
	for i := range res.Components {
		logs = append(logs, res.Components[i].Log)
		if !res.LogsKept {
			res.Components[i].Log = ""
		}
	}
	return slices.DeleteFunc(logs, func(log string) bool { return log == "" })
}
