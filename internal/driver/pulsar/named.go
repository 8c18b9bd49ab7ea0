package pulsar

import (
	"regexp"

	"github.com/perfrun/perfrun/internal/scenario"
)

var topicForm = regexp.MustCompile(`^(?:(?:persistent://)?(\w[-=:.\w]*/\w[-=:.\w]*)/)?(\w[-=:.\w]*)$`)

// SplitTopic reads NAME, TENANT/NAMESPACE/NAME, or that after persistent://. The name is empty for anything else.
func SplitTopic(topic string) (namespace, name string) {
	if match := topicForm.FindStringSubmatch(topic); match != nil {
		return match[1], match[2]
	}
	return "", ""
}

// CheckTopic refuses what is no persistent topic.
func (*Settings) CheckTopic(c scenario.Checker, path string, side *scenario.Workload) {
	if _, name := SplitTopic(side.NamedTopic()); name == "" {
		c.Refuse(path, "%q is not a Pulsar topic, such as orders.in or persistent://TENANT/NAMESPACE/orders.in", side.NamedTopic())
	}
}
