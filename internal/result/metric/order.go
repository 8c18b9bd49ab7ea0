package metric

import (
	"cmp"
	"slices"
	"strings"
)

// Compare orders names as All lists them, and those of one definition by component.
func Compare(a, b string) int {
	return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a, b))
}

func position(name string) int {
	if _, component, _ := Lookup(name); component != "" {
		name = strings.TrimSuffix(name, component) + Component
	}
	return slices.IndexFunc(All, func(d Definition) bool { return d.Name == name })
}
