package compare

import (
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/render/termtext"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
)

// Doubt is a reason to trust some runs' figures less.
type Doubt struct {
	Text string `json:"text"`
	Runs int    `json:"runs"`
}

func doubts(measured []runs.Run) (all []Doubt) {
	for _, doubt := range countDoubts(measured) {
		all = append(all, Doubt{doubt.text, doubt.runs[0]})
	}
	return all
}

type countedDoubt struct {
	text string
	runs []int // on each side
}

// countDoubts counts the runs of each side that have each kind of doubt, and words it as the first run did.
func countDoubts(sides ...[]runs.Run) (all []countedDoubt) {
	position := map[result.Subject]int{}
	// A run that recorded no kinds can be matched with others only by its text.
	byText := slices.ContainsFunc(slices.Concat(sides...), func(run runs.Run) bool {
		return slices.ContainsFunc(run.Result.Doubts(), func(w result.Warning) bool { return w.Kind == result.KindUntyped })
	})
	for side, measured := range sides {
		for _, run := range measured {
			counted := map[result.Subject]bool{}
			for _, doubt := range run.Result.Doubts() {
				if byText {
					doubt = result.Warning{Kind: result.KindUntyped, Message: doubt.Message}
				}
				subject := doubt.Subject()
				if _, seen := position[subject]; !seen {
					position[subject], all = len(all), append(all, countedDoubt{doubt.Message, make([]int, len(sides))})
				}
				if !counted[subject] {
					counted[subject] = true
					all[position[subject]].runs[side]++
				}
			}
		}
	}
	return all
}

// doubtTable has each doubt once, whichever sides have it.
func (c *Comparison) doubtTable() page.Table {
	table := page.Table{Columns: []string{"Base", "Candidate", "Doubt (figures of its first run)"}}
	for _, doubt := range countDoubts(c.Base.measured, c.Candidate.measured) {
		table.Add(page.Number(fmt.Sprint(doubt.runs[0], " of ", len(c.Base.measured))), page.Number(fmt.Sprint(doubt.runs[1], " of ", len(c.Candidate.measured))),
			page.Word(termtext.Shorten(doubt.text, maxTextLength)).In(page.Warn))
	}
	return table
}
