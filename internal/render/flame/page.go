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
)

var (
	//go:embed assets/flame.html
	markup string
	//go:embed assets/flame.css
	style string
	//go:embed assets/model.js
	modelScript string
	//go:embed assets/graph.js
	graphScript string
	//go:embed assets/controls.js
	controlsScript string

	templates = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(markup)) })
)

// Options describe a flame graph.
type Options struct {
	Title string   // shown on a page of its own, not when embedded
	Per   string   // what scaled values are per, such as "message"
	Notes []string // shown above the graph, with the profile's comments
	// Significant names the functions of a difference whose own cost moved beyond its noise. Its table starts with them.
	Significant []string
}

// A Graph is a flame graph with zoom, search, an inverted view and a table of
// top functions. It needs no file and no network beside its own markup.
type Graph struct {
	Title  string
	Notes  []string
	Diff   bool
	Data   template.JS
	Style  template.CSS
	Script template.JS
}

// graphData is what the script reads. The nodes of the call tree come in
// depth-first order, as parallel arrays.
type graphData struct {
	Type  string     `json:"type"`
	Unit  string     `json:"unit"`
	Per   string     `json:"per"`
	Names []string   `json:"names"`
	Name  []int32    `json:"name"`
	Up    []int32    `json:"up"` // levels to climb from the node before to reach the parent
	Sides []sideData `json:"sides"`

	Significant []string `json:"significant,omitempty"`
}

type sideData struct {
	Scale     float64 `json:"scale"`
	Self      []int64 `json:"self"`
	Functions costs   `json:"functions"`
}

// New draws one profile.
func New(p *profile.Profile, options Options) (*Graph, error) {
	return newGraph(options, Side{Profile: p})
}

// NewDiff draws both profiles in one graph, so that removed code has a width too: red where
// the candidate costs more and blue where it costs less. Its table lists the functions that moved most.
func NewDiff(base, candidate Side, options Options) (*Graph, error) {
	return newGraph(options, candidate, base)
}

func newGraph(options Options, sides ...Side) (*Graph, error) {
	var profiles []*profile.Profile
	for _, side := range sides {
		profiles = append(profiles, side.Profile)
	}
	set, err := newStackSet("", profiles...)
	if err != nil {
		return nil, err
	}
	data := graphData{Type: set.valueType.Type, Unit: set.valueType.Unit, Per: options.Per, Names: set.names, Significant: options.Significant}
	for i, side := range sides {
		data.Sides = append(data.Sides, sideData{Scale: side.scale(), Functions: set.costs(i)})
	}
	data.addTree(set)
	// Marshal escapes <, > and &, so no name can end the script element.
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	return &Graph{
		Title: cmp.Or(options.Title, "Flame graph"), Notes: slices.Concat(options.Notes, profiles[0].Comments), Diff: len(sides) > 1,
		Data: template.JS(encoded), Style: template.CSS(style),
		Script: template.JS("{\n" + modelScript + graphScript + controlsScript + "}"),
	}, nil
}

func (d *graphData) addTree(set *stackSet) {
	var previous stack
	for _, s := range set.stacks {
		// Sorting puts a stack before its extensions, so each adds a node.
		shared := sharedDepth(&previous, &s)
		up := previous.depth() - shared
		for i := shared; i < s.depth(); i++ {
			d.Name, d.Up, up = append(d.Name, int32(s.frame(i))), append(d.Up, int32(up)), 0
			for side := range d.Sides {
				d.Sides[side].Self = append(d.Sides[side].Self, 0)
			}
		}
		for side := range d.Sides {
			d.Sides[side].Self[len(d.Name)-1] = s.values[side]
		}
		previous = s
	}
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
