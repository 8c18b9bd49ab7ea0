package batch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxLabels      = 50
	maxLabelLength = 200
)

var labelKey = regexp.MustCompile(`^\w[\w./-]{0,62}$`)

// parseLabels reads --label. Its errors quote no value, which may be a secret.
func parseLabels(flags []string, axes []axis) (labels map[string]string, mistakes []error) {
	if len(flags) > maxLabels {
		return nil, []error{fmt.Errorf("--label is given %d times; give at most %d", len(flags), maxLabels)}
	}
	labels = map[string]string{}
	for i, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		switch {
		case value == "" || !labelKey.MatchString(key):
			mistakes = append(mistakes, fmt.Errorf("--label number %d is not KEY=VALUE; give a value, and a key of up to 63 letters, digits and _ . / -, as in --label disk=nvme", i+1))
		case len(value) > maxLabelLength:
			mistakes = append(mistakes, fmt.Errorf("--label %s: its value has more than %d bytes; shorten it", key, maxLabelLength))
		case labels[key] != "":
			mistakes = append(mistakes, fmt.Errorf("--label %s is given twice; keep one", key))
		case slices.ContainsFunc(axes, func(a axis) bool { return a.path == key }):
			mistakes = append(mistakes, fmt.Errorf("--label %s: --matrix sets this label; choose another key", key))
		default:
			labels[key] = Shown(key, value, nil)
		}
	}
	return labels, mistakes
}
