package compare

import (
	"fmt"
	"slices"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

// Culprit is the function whose own cost moved most the way of a verdict.
type Culprit struct {
	Component string `json:"component"`
	View      string `json:"view"`
	Function  string `json:"function"`
	Text      string `json:"text"`
}

// findCulprit looks among the moves beyond noise, in the order of the profiles. Without a change to explain, it finds none.
func (c *Comparison) findCulprit() *Culprit {
	if c.Verdict != Regressed && c.Verdict != Improved {
		return nil
	}
	for _, p := range c.Profiles {
		// A component's cost is not the explanation if, as a whole, it stood still or went the other way.
		if m := c.Metrics[p.metric()]; m == nil || m.Verdict != c.Verdict && (m.Verdict != Inconclusive || !slices.Contains(c.Changed, p.Component)) {
			continue
		}
		for _, move := range p.significant() {
			if (move.SelfChange() > 0) == (c.Verdict == Regressed) {
				_, per := p.per()
				return &Culprit{p.Component, p.View, move.Name, fmt.Sprintf("In %s, the %s cost of %s moved most: from %s to %s per %s.",
					p.Component, p.View, termtext.Shorten(move.Name, 160), p.cost(move.BaseSelf), p.cost(move.CandidateSelf), per)}
			}
		}
	}
	return nil
}

// Unexplained reports whether a profiled component's CPU regressed, and its samples do not yet show in which function.
func (c *Comparison) Unexplained() bool {
	return c.Verdict == Regressed && c.Culprit == nil && slices.ContainsFunc(c.Profiles, func(p Profile) bool {
		m := c.Metrics[p.metric()]
		return p.View == "cpu" && m != nil && m.Verdict == Regressed
	})
}

func (c *Comparison) culprit() string {
	if c.Culprit == nil {
		return ""
	}
	return c.Culprit.Text
}
