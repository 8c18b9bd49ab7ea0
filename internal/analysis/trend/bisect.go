package trend

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/perfrun/perfrun/internal/result/runs"
)

// bisectCommand finds the commit between two runs that made a metric worse. It is empty without two different commits.
func bisectCommand(metric string, good, bad runs.Run) string {
	from, to := commitOf(good), commitOf(bad)
	if from == "" || to == "" || from == to {
		return ""
	}
	scenario := cmp.Or(bad.Result.Labels["file"], bad.Result.Scenario)
	flags := "--good " + shellWord(from) + " --bad " + shellWord(to) + " --gate " + shellWord(metric)
	if strings.HasPrefix(scenario, "-") {
		return "perfrun bisect " + flags + " -- " + shellWord(scenario) // or it would be read as a flag
	}
	return "perfrun bisect " + shellWord(scenario) + " " + flags
}

func commitOf(run runs.Run) string {
	if run.Result.Revision == nil {
		return ""
	}
	return run.Result.Revision.Commit
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes text that a shell would split or expand.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
