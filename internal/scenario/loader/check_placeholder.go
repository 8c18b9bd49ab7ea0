package loader

import (
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
)

var placeholderNames = []string{"host", "replica", "bind", "root"}

func (l *loader) checkComponentPlaceholders(at string, c *scenario.Component) {
	lists := map[string][]string{".entrypoint": c.Entrypoint, ".command": c.Command, ".client": c.Client}
	if c.Ready != nil {
		lists[".ready.command"] = c.Ready.Command
		l.checkPlaceholders(at+".ready.http", c.Ready.HTTP, c)
		l.checkPlaceholders(at+".ready.log", c.Ready.Log, c)
	}
	for key, words := range lists {
		for i, word := range words {
			l.checkPlaceholders(itemPath(at+key, i), word, c)
		}
	}
	for name, value := range c.Env {
		l.checkPlaceholders(at+".env."+name, value, c)
	}
	for name, file := range c.Files {
		if file.From == "" {
			l.checkPlaceholders(at+".files."+name+".content", file.Content, c)
		}
	}
}

// checkPlaceholders checks the text of a component, or with a nil c, of the workload.
func (l *loader) checkPlaceholders(path, text string, c *scenario.Component) {
	for _, match := range scenario.Placeholder.FindAllStringSubmatch(text, 1000) {
		name, spaced := match[2], match[1]+match[3] != ""
		number, isPort := strings.CutPrefix(name, "port.")
		port, _ := strconv.Atoi(number)
		isPort = isPort && strconv.Itoa(port) == number
		ofEndpoint := slices.Contains(scenario.EndpointPlaceholders, name)
		switch known := isPort || ofEndpoint || slices.Contains(placeholderNames, name); {
		case spaced && known:
			l.Refuse(path, "write {{%s}} without spaces", name)
		case spaced:
		case ofEndpoint && c == nil:
			l.Refuse(path, "{{%s}} is for a component; write the address here", name)
		case ofEndpoint && l.routes.EndpointValue(name) == "" && len(l.mistakes) == 0:
			l.Refuse(path, "{{%s}} has no value; set workload.%s", name, strings.Replace(name, "address", "url", 1))
		case !known && (strings.HasPrefix(name, scenario.SendSide) || strings.HasPrefix(name, scenario.ReceiveSide)):
			l.Refuse(path, "unknown placeholder {{%s}}; the workload has {{%s}}", name, strings.Join(scenario.EndpointPlaceholders, "}}, {{"))
		case !known && suggest.Nearest(name, placeholderNames) != "" && !strings.HasPrefix(name, "port"):
			l.Refuse(path, "unknown placeholder {{%s}}; did you mean {{%s}}?", name, suggest.Nearest(name, placeholderNames))
		case !known:
			l.Refuse(path, "unknown placeholder {{%s}}; there are {{host}}, {{replica}}, {{bind}}, {{root}} and {{port.NUMBER}}", name)
		case isPort && c == nil:
			l.Refuse(path, "{{%s}} belongs to a component; write its name and port, as in broker:%d", name, port)
		case isPort && !slices.Contains(c.Ports, port) && (port != c.Pprof || port == 0):
			l.Refuse(path, "{{%s}} is not declared; add %d to the component's ports", name, port)
		}
	}
}
