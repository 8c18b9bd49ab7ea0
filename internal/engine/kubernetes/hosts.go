package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Pods find each other through an /etc/hosts that perfrun keeps up to date.
// Unlike Services, that needs no name that is unique in the namespace, puts no
// proxy in the measured path, and takes precedence over a Service of the same name.

func (s *scope) hosts() string {
	var text strings.Builder
	text.WriteString("127.0.0.1 localhost\n::1 localhost ip6-localhost\n")
	for _, i := range s.all() {
		i.mu.Lock()
		address := i.address
		i.mu.Unlock()
		if address == "" {
			continue
		}
		names := []string{address, i.spec.Name}
		for _, alias := range []string{dnsLabel(i.spec.Name), i.spec.Component} {
			if alias != "" && !slices.Contains(names, alias) {
				names = append(names, alias)
			}
		}
		text.WriteString(strings.Join(names, " ") + "\n")
	}
	return text.String()
}

// announce tells the run's other pods of this one, before its component starts.
func (i *instance) announce(ctx context.Context, address string) error {
	if i.isProbe() {
		return nil
	}
	i.mu.Lock()
	i.address = address
	i.mu.Unlock()
	return each(i.scope.all(), func(other *instance) error { return other.updateHosts(ctx) })
}

// updateHosts skips a pod that has no keeper yet, as it catches up at the end of its own start.
func (i *instance) updateHosts(ctx context.Context) error {
	i.hostsMu.Lock()
	defer i.hostsMu.Unlock()
	text := i.scope.hosts()
	if text == i.hostsWritten || !i.wantsHosts() {
		return nil
	}
	// The file is mounted, so it cannot be replaced; and emptying it first could fail a lookup.
	text += strings.Repeat("\n", max(0, len(i.hostsWritten)-len(text)))
	err := i.keeper.runSilent(ctx, fmt.Sprintf("printf %%s %s 2>&1 1<>%s", quote(text), hostsFile))
	if err != nil && i.wantsHosts() {
		return fmt.Errorf("updating /etc/hosts of %s: %w", i.spec.Name, err)
	}
	i.hostsWritten = text
	return nil
}

func (i *instance) wantsHosts() bool {
	pod := i.state()
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.address != "" && pod.running(keeperContainer) && pod.disruption() == ""
}
