package imagejob

import (
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

// KeyLine picks the line of a tool's output that starts with prefix, or else its end.
func KeyLine(output, prefix string) string {
	output = strings.Join(termtext.Lines(output), "\n")
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, prefix) {
			return fmt.Sprintf("%.400s", line)
		}
	}
	words := []rune(strings.Join(strings.Fields(output), " "))
	return string(words[max(0, len(words)-400):])
}
