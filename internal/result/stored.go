package result

import (
	"regexp"
	"slices"

	"github.com/perfrun/perfrun/internal/scenario"
)

// stored is a Result as result.json has it: with the text of its warnings, which
// scripts read, and which is all that the first runs of format 1 have.
type stored struct {
	Result
	WarningTexts []string `json:"warnings"`
	DoubtTexts   []string `json:"doubts,omitempty"`
}

func newStored(r *Result) stored {
	return stored{Result: *r, WarningTexts: Messages(r.Warnings), DoubtTexts: Messages(r.Doubts())}
}

// firstChoices are, by driver, what the agents used before a setting gave them a choice.
var firstChoices = map[string]struct{ key, value string }{
	"kafka":  {scenario.ProducerSetting, "bulk"},
	"pulsar": {scenario.ClientSetting, "library"},
}

// result adds what older files leave unsaid, and each warning that the file has only as text.
func (s *stored) result() *Result {
	if first, found := firstChoices[s.Workload.Driver]; found && s.Workload.Settings != nil && s.Workload.Settings[first.key] == nil {
		s.Workload.Settings[first.key] = first.value
	}
	known := map[string]bool{}
	for _, w := range s.Warnings {
		known[w.Message] = true
	}
	doubts := map[string]bool{}
	for _, text := range s.DoubtTexts {
		doubts[text] = true
	}
	for _, text := range slices.Concat(s.WarningTexts, s.DoubtTexts) {
		if !known[text] {
			known[text] = true
			s.Warnings = append(s.Warnings, Warning{Kind: KindUntyped, Message: text, Doubt: doubts[text]})
		}
	}
	return &s.Result
}

// figures includes a unit of time, which changes with the size of its number.
var figures = regexp.MustCompile(`\d[\d.,]*( [nµm]?s\b)?`)

// withoutFigures stands in for the kind of a warning that was recorded without one.
func withoutFigures(text string) string { return figures.ReplaceAllString(text, "") }
