package batch

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// JUnitFile is written beside the index.
const JUnitFile = runs.JUnitFile

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitTotals
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitTotals
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitTotals struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    seconds       `xml:"time,attr"`
	Skipped *junitProblem `xml:"skipped"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// seconds has three decimals and no exponent, which every reader accepts.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

func (t *junitTotals) add(c junitCase) {
	t.Tests++
	t.Time += c.Time
	if c.Failure != nil {
		t.Failures++
	}
	if c.Error != nil {
		t.Errors++
	}
}

// writeJUnit makes a suite of each scenario, and a case of each run.
func (b *batch) writeJUnit(name string) error {
	all := junitReport{Name: "perfrun"}
	var suite *junitSuite
	for _, e := range b.byCell() {
		if suite == nil || suite.Name != e.scenario {
			suite = &junitSuite{Name: e.scenario}
			all.Suites = append(all.Suites, suite)
		}
		c := e.junitCase()
		if c.Skipped != nil {
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, c)
		suite.add(c)
		all.add(c)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return newfile.Replace(name, fmt.Appendf(nil, "%s%s\n", xml.Header, data))
}

func (e *entry) junitCase() junitCase {
	c := junitCase{Name: e.title(), Class: e.scenario}
	if e.run == nil {
		c.Skipped = &junitProblem{Message: "the batch ended before this run"}
		return c
	}
	problem := &junitProblem{Message: termtext.Line(e.run.Cause()), Type: string(result.KindError)}
	var evidence, output []string
	for i, cause := range e.run.Discarded {
		output = append(output, fmt.Sprintf("attempt %d was discarded: %s", i+1, cause))
	}
	if r := e.run.Result; r != nil {
		c.Time = seconds(max(r.Finished.Sub(r.Started).Seconds(), 0))
		for _, p := range r.Problems {
			problem.Type = string(r.Problems[0].Kind)
			evidence = slices.Concat(evidence, []string{p.Message}, p.Details, p.LastLines)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
			output = append(output, name+": "+r.MetricDefinitions.Format(name, r.Metrics[name]))
		}
		for _, warning := range r.Warnings {
			output = append(output, "warning: "+warning.Message)
		}
	}
	problem.Text, c.Output = strings.Join(termtext.Lines(evidence...), "\n"), strings.Join(termtext.Lines(output...), "\n")
	switch e.status() {
	case result.Passed:
	case result.Failed:
		c.Failure = problem
	default:
		c.Error = problem
	}
	return c
}
