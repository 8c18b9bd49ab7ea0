package docker

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"

	"github.com/docker/docker/api/types/network"
	"github.com/testcontainers/testcontainers-go"

	"github.com/perfrun/perfrun/internal/engine"
)

// subnet is a run's network. perfrun hands out its addresses, so an instance keeps
// its own through restarts and disconnections, as clients that cache names expect.
type subnet struct {
	name   string
	prefix netip.Prefix // invalid where the daemon hands them out

	mu   sync.Mutex
	last netip.Addr
}

// createNetwork makes the network twice for a run with faults. Only the daemon knows which
// subnet is free, and it takes fixed addresses only in a subnet that was asked for.
func (s *scope) createNetwork(ctx context.Context) (*subnet, error) {
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	created := &subnet{name: s.name("net")}
	//nolint:staticcheck // The library's newer calls choose the daemon and the network's name themselves.
	create := func(addresses *network.IPAM) (testcontainers.Network, error) {
		return s.provider.CreateNetwork(ctx, testcontainers.NetworkRequest{Name: created.name, Labels: s.labels(), IPAM: addresses})
	}
	for attempt := 1; ; attempt++ {
		first, err := create(nil)
		if err != nil {
			return nil, fmt.Errorf("making the run's network: %w; `perfrun clean` and `docker network prune` free address pools", err)
		}
		if s.spec.NoFaults {
			return created, nil
		}
		details, err := s.api.NetworkInspect(ctx, created.name, network.InspectOptions{})
		if err != nil {
			return nil, fmt.Errorf("inspecting the run's network: %w", err)
		}
		if attempt > 3 || len(details.IPAM.Config) == 0 {
			return created, nil
		}
		prefix, err := netip.ParsePrefix(details.IPAM.Config[0].Subnet)
		if err != nil || !prefix.Addr().Is4() {
			return created, nil
		}
		if err := first.Remove(ctx); err != nil {
			return nil, fmt.Errorf("fixing the subnet of the run's network: %w", err)
		}
		gateway := prefix.Masked().Addr().Next()
		fixed := &network.IPAM{Config: []network.IPAMConfig{{Subnet: prefix.String(), Gateway: gateway.String()}}}
		// This fails if another run took the subnet in between.
		if _, err := create(fixed); err == nil {
			created.prefix, created.last = prefix, gateway
			return created, nil
		}
	}
}

// endpoint gives an instance its names and address.
func (s *subnet) endpoint(spec engine.Spec) (*network.EndpointSettings, error) {
	settings := &network.EndpointSettings{Aliases: []string{spec.Name}}
	if spec.Component != "" && spec.Component != spec.Name {
		settings.Aliases = append(settings.Aliases, spec.Component)
	}
	if !s.prefix.IsValid() {
		return settings, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.last.Next()
	if !s.prefix.Contains(next.Next()) { // the last one is the broadcast address
		return nil, fmt.Errorf("the run's network %s is full; raise the size in the daemon's default-address-pools", s.prefix)
	}
	s.last = next
	settings.IPAMConfig = &network.EndpointIPAMConfig{IPv4Address: next.String()}
	return settings, nil
}

func (i *instance) Disconnect(ctx context.Context) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return i.failure("disconnecting", i.scope.api.NetworkDisconnect(ctx, i.scope.network.name, cmp.Or(i.helper, i.id), false))
}

func (i *instance) Reconnect(ctx context.Context) error {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return i.failure("reconnecting", i.scope.api.NetworkConnect(ctx, i.scope.network.name, cmp.Or(i.helper, i.id), i.endpoint.Copy()))
}
