package metric

import (
	"cmp"
	"slices"
	"strings"
)

// Catalog adds definitions, such as an observer's, to the built-in ones, which
// it cannot replace. The nil Catalog knows only the built-in metrics.
type Catalog []Definition

// Lookup finds a metric's definition, and the component that its name ends in, if any.
func (c Catalog) Lookup(name string) (definition Definition, component string, ok bool) {
	for _, list := range [][]Definition{All, c} {
		if i := index(list, name); i >= 0 {
			definition = list[i]
			component, _ = definition.match(name)
			definition.Name = name
			return definition, component, true
		}
	}
	return Definition{}, "", false
}

// Format writes a metric's value for people, with its unit.
func (c Catalog) Format(name string, value float64) string {
	definition, _, _ := c.Lookup(name)
	return definition.Unit.Format(value)
}

// Lookup finds a built-in metric.
func Lookup(name string) (definition Definition, component string, ok bool) {
	return Catalog(nil).Lookup(name)
}

// Format writes the value of a built-in metric.
func Format(name string, value float64) string { return Catalog(nil).Format(name, value) }

// Compare orders the built-in metrics as All lists them, and after them the others by name.
func Compare(a, b string) int {
	position := func(name string) int {
		if i := index(All, name); i >= 0 {
			return i
		}
		return len(All)
	}
	return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a, b))
}

func index(list []Definition, name string) int {
	return slices.IndexFunc(list, func(d Definition) bool { _, ok := d.match(name); return ok })
}

func (d Definition) match(name string) (component string, ok bool) {
	if own, perApplication := strings.CutPrefix(d.Name, anyApplication); perApplication {
		_, rest, ok := CutApplication(name)
		return "", ok && rest == own
	}
	prefix, perComponent := strings.CutSuffix(d.Name, Component)
	if !perComponent {
		return "", d.Name == name
	}
	component, ok = strings.CutPrefix(name, prefix)
	return component, ok && component != ""
}
