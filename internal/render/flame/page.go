package flame

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/render/page"
)

var (
	//go:embed assets/flame.html
	markup string
	//go:embed assets/flame.css
	style string
	//go:embed assets/model.js
	modelScript string
	//go:embed assets/noise.js
	noiseScript string
	//go:embed assets/graph.js
	graphScript string
	//go:embed assets/table.js
	tableScript string
	//go:embed assets/controls.js
	controlsScript string

	templates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(markup)) })
)

// script puts all parts in one block, so that a page may hold it several times.
func script(start string) template.JS {
	return template.JS("{\n" + page.AddressScript + modelScript + noiseScript + graphScript + tableScript + controlsScript + start + "}")
}

// Options describe a flame graph.
type Options struct {
	// Title, Subtitle and Report are shown on a page of its own, not when embedded.
	Title, Subtitle string
	Report          string // the relative path of the run's report

	Per   string   // what scaled values are per, such as "message"
	Notes []string // shown above the graph, with the profile's comments
	// Threads says that each stack's root is its thread, which is then shown only on request.
	Threads bool
	// Significant names the functions of a difference whose own cost moved beyond its noise. Its table starts with them.
	Significant []string
}

// A Graph is a flame graph with zoom, search, an inverted view and a table of
// top functions. It needs no file and no network beside its own markup.
type Graph struct {
	Title, Subtitle, Report string

	Notes  []string
	Data   template.JS
	Style  template.CSS
	Script template.JS
}

// graphData is what the script reads.
type graphData struct {
	tree
	Type  string     `json:"type"`
	Unit  string     `json:"unit"`
	Per   string     `json:"per"`
	Sides []sideData `json:"sides"`

	Significant []string   `json:"significant,omitempty"`
	Selection   *selection `json:"selection,omitempty"`
}

type sideData struct {
	Scale  float64 `json:"scale"`
	Values []int64 `json:"values"` // by stack
}

// selection says that the sides are a stretch of time and the rest, which the script tests against each other.
type selection struct {
	Share  float64 `json:"share"`  // of all the time
	Weight float64 `json:"weight"` // the value of a typical sample
	Slack  float64 `json:"slack"`  // a Timed's Round, as a share of the stretch
}

// New draws one profile.
func New(p *profile.Profile, options Options) (*Graph, error) {
	return newGraph(options, nil, Side{Profile: p})
}

// NewDiff draws both profiles in one graph, so that removed code has a width too: red where
// the candidate costs more and blue where it costs less. Its table lists the functions that moved most.
func NewDiff(base, candidate Side, options Options) (*Graph, error) {
	return newGraph(options, nil, candidate, base)
}

// NewSelection draws a stretch of time, and colours what differs from the rest beyond sampling noise.
// share is the stretch's part of the time of both, above 0 and below 1. slack is the part of the stretch that one round of samples is.
func NewSelection(selected, rest *profile.Profile, share, slack float64, options Options) (*Graph, error) {
	return newGraph(options, &selection{Share: share, Slack: slack}, Side{Profile: selected}, Side{Profile: rest, Scale: share / (1 - share)})
}

func newGraph(options Options, selected *selection, sides ...Side) (*Graph, error) {
	var profiles []*profile.Profile
	for _, side := range sides {
		profiles = append(profiles, side.Profile)
	}
	set, err := newStackSet("", profiles...)
	if err != nil {
		return nil, err
	}
	if options.Threads {
		set.splitThreads()
	}
	data := graphData{tree: newTree(set.names, set.stacks), Type: set.valueType.Type, Unit: set.valueType.Unit, Per: options.Per, Significant: options.Significant}
	for i, side := range sides {
		values := make([]int64, len(set.stacks))
		for n, s := range set.stacks {
			values[n] = s.values[i]
		}
		data.Sides = append(data.Sides, sideData{side.scale(), values})
	}
	if data.Selection = selected; selected != nil {
		selected.Weight = set.typicalSample()
	}
	// Marshal escapes <, > and &, so no name can end the script element.
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	return &Graph{
		Title: cmp.Or(options.Title, "Flame graph"), Subtitle: options.Subtitle, Report: page.LinkOut("", options.Report).Href(),
		Notes: slices.Concat(options.Notes, profiles[0].Comments), Data: template.JS(encoded), Style: template.CSS(style),
		Script: script("showEmbedded(document.currentScript.parentElement);\n"),
	}, nil
}

// typicalSample weighs each sample by its value, so that a few long waits count as few.
func (s *stackSet) typicalSample() float64 {
	var sum, squares float64
	for _, one := range s.stacks {
		sum, squares = sum+float64(one.values[0]+one.values[1]), squares+one.squares
	}
	return max(1, squares/max(sum, 1))
}

// WritePage writes the graph as an HTML page of its own.
func (g *Graph) WritePage(w io.Writer) error { return templates().ExecuteTemplate(w, "page", g) }

// Fragment is the graph for the body of another page, with its style and script
// inline. A page may hold several, also inside a closed <details>.
func (g *Graph) Fragment() (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, "graph", g)
	return template.HTML(out.String()), err
}
