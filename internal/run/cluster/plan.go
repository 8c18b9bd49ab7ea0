package cluster

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
)

var (
	placeholder = regexp.MustCompile(`\{\{\s*(host|replica|bind|root|port\.\d+)\s*\}\}`)
	hostAndPort = regexp.MustCompile(`[A-Za-z0-9_.-]+:\d+\b`)
)

// names turns a scenario's host names and placeholders into those of one engine's run.
type names struct {
	scope     engine.Scope
	endpoints *strings.Replacer // of the placeholders for the workload's sides
	addresses map[string]string // by HOST:PORT as the scenario writes it
	ports     map[string]int    // what each of those listens on
}

func newNames(scope engine.Scope, s *scenario.Scenario) (*names, error) {
	n := &names{scope: scope, addresses: map[string]string{}, ports: map[string]int{}}
	var pairs []string
	for _, name := range scenario.EndpointPlaceholders {
		pairs = append(pairs, "{{"+name+"}}", s.Workload.EndpointValue(name))
	}
	n.endpoints = strings.NewReplacer(pairs...)
	for name, component := range s.Components {
		replicas := s.Replicas(name)
		for _, port := range declaredPorts(component) {
			for _, replica := range replicas {
				host, actual, err := scope.Endpoint(replica, port)
				if err != nil {
					return nil, fmt.Errorf("no address for port %d of %s: %w", port, replica, err)
				}
				n.addresses[address(replica, port)] = address(host, actual)
				n.ports[address(replica, port)] = actual
			}
			// Where replicas have no names of their own, the shared one means the first.
			if first := address(replicas[0], port); n.addresses[first] != first {
				n.addresses[address(name, port)] = n.addresses[first]
			}
		}
	}
	return n, nil
}

func declaredPorts(component *scenario.Component) []int {
	ports := slices.Clone(component.Ports)
	if component.Pprof != 0 && !slices.Contains(ports, component.Pprof) {
		ports = append(ports, component.Pprof)
	}
	return ports
}

func address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// resolve replaces each declared HOST:PORT with the address that reaches it.
func (n *names) resolve(text string) string {
	return hostAndPort.ReplaceAllStringFunc(text, func(written string) string { return cmp.Or(n.addresses[written], written) })
}

// fill is resolve after one replica's placeholders.
func (n *names) fill(text, host string, replica int) string {
	// Its own address is resolved whole, before its port alone is.
	text = strings.ReplaceAll(n.endpoints.Replace(text), "{{host}}", host)
	for written, actual := range n.addresses {
		if port, own := strings.CutPrefix(written, host+":"); own {
			text = strings.ReplaceAll(text, host+":{{port."+port+"}}", actual)
		}
	}
	return n.resolve(placeholder.ReplaceAllStringFunc(text, func(match string) string {
		switch key := strings.Trim(match, "{} \t"); key {
		case "host":
			return host
		case "replica":
			return strconv.Itoa(replica)
		case "bind":
			return n.scope.Bind()
		case "root":
			return n.scope.Root(host)
		default:
			port := strings.TrimPrefix(key, "port.")
			if actual, ok := n.ports[host+":"+port]; ok {
				return strconv.Itoa(actual)
			}
			return port
		}
	}))
}

// spec describes one replica to the engine.
func (n *names) spec(name string, component *scenario.Component, host string, replica int) engine.Spec {
	fill := func(text string) string { return n.fill(text, host, replica) }
	spec := engine.Spec{
		Name: host, Component: name, User: component.User,
		Entrypoint: fillAll(component.Entrypoint, fill), Command: fillAll(component.Command, fill),
		Env: map[string]string{}, Volumes: map[string]scenario.Volume{},
		Ports: declaredPorts(component), Resources: component.Resources, Placement: component.Kubernetes,
	}
	if component.Image != "" {
		spec.Image = engine.MapImage(component.Image)
	}
	maps.Copy(spec.Volumes, component.Volumes)
	for key, value := range component.Env {
		spec.Env[key] = fill(value)
	}
	for _, path := range slices.Sorted(maps.Keys(component.Files)) {
		file := component.Files[path]
		content, mode := file.Content, fs.FileMode(0o644)
		if file.From == "" {
			content = fill(content)
		}
		if file.Executable {
			mode = 0o755
		}
		spec.Files = append(spec.Files, engine.File{Path: path, Content: []byte(content), Mode: mode})
	}
	switch {
	case IsAgent(name):
		spec.Agent, spec.Entrypoint, spec.Command = true, []string{n.scope.AgentPath(), "agent", "hold"}, nil
	case component.Builtin != "":
		spec.Agent, spec.Entrypoint = true, []string{n.scope.AgentPath(), component.Builtin + "-server"}
	}
	return spec
}

// plannedRestarts is the most times that faults will start a replica again.
func plannedRestarts(s *scenario.Scenario, component, host string) (restarts int) {
	// Where the length of sending is not known, this many is what every engine allows.
	const openEnded = 50
	for _, f := range s.Faults {
		switch occupied := f.Action.Occupies(); {
		case occupied.Forever || !occupied.Takes(component, host):
		case f.Every == 0:
			restarts++
		case f.Times > 0:
			restarts += int(f.Times)
		case s.Workload.Duration > 0 && len(s.Workload.Rate.PerSecond) <= 1 && s.Workload.Backlog == 0:
			restarts += int((s.Workload.Duration-f.At)/f.Every) + 1
		default:
			restarts += openEnded
		}
	}
	return restarts
}

func fillAll(texts []string, fill func(string) string) []string {
	filled := slices.Clone(texts)
	for i := range filled {
		filled[i] = fill(filled[i])
	}
	return filled
}

// IsAgent reports whether the component is perfrun's own agent.
func IsAgent(component string) bool {
	return component == scenario.Gateways || component == scenario.Applications || component == scenario.Helper
}
