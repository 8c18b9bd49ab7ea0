package trend

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/runs"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/scenarios"
)

// bisectAdvice names what a command needs and no run records.
const bisectAdvice = "Check the scenario's path, add the night's --set and --extends, and replace " + secret.Hidden + "."

// bisectCommand finds the commit between two runs that made a metric worse. It is empty without two different commits.
func bisectCommand(metric string, good, bad runs.Run) string {
	from, to := commitOf(good), commitOf(bad)
	if from == "" || to == "" || from == to {
		return ""
	}
	words := slices.Concat([]string{"perfrun", "bisect", scenarioOf(bad.Result), "--good", from, "--bad", to, "--gate", metric}, flagsOf(bad.Result))
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// scenarioOf takes a name that does not ship for that of a file in the current folder.
func scenarioOf(r *result.Result) string {
	file := r.Scenario + ".yaml"
	if label := r.Labels["file"]; strings.HasSuffix(label, ".yaml") || strings.HasSuffix(label, ".yml") { // any other is the user's own --label
		file = label
	} else if _, err := fs.Stat(scenarios.Files, file); err == nil {
		return r.Scenario
	}
	if strings.HasPrefix(file, "-") {
		return "./" + file // or it would be read as a flag
	}
	return file
}

var (
	// settingLabel tells the labels of --matrix from those of --label.
	settingLabel = regexp.MustCompile(`^(?:(?:workload|components|pyroscope)\.|(?:faults|thresholds)(?:$|[.\[]))`)
	// maskedLabel ends a matrix value from which a secret was taken.
	maskedLabel = regexp.MustCompile(` #\d+$`)
)

// flagsOf repeats the engine and the matrix values of a run.
func flagsOf(r *result.Result) (flags []string) {
	if r.Engine != "" {
		flags = append(flags, "--engine", r.Engine)
	}
	if r.Variant == "wolfi" {
		flags = append(flags, "--image-variant", r.Variant)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		value := r.Labels[key]
		if maskedLabel.MatchString(value) {
			value = secret.Hidden
		}
		if key == "extends" {
			flags = append(flags, "--extends", value)
		} else if settingLabel.MatchString(key) {
			flags = append(flags, "--set", key+"="+value)
		}
	}
	return flags
}

func commitOf(run runs.Run) string {
	if run.Result.Revision == nil {
		return ""
	}
	return run.Result.Revision.Commit
}

var plainWord = regexp.MustCompile(`^[\w./=-]+$`)

// shellWord quotes text that a shell would split or expand.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
