package docker

import (
	"context"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/agentbinary"
)

// takeLease starts the container that tells other machines that this run is live.
// Nothing waits for it: a young run is safe without one.
func (s *scope) takeLease() {
	s.making.Go(func() {
		labels := s.labels()
		labels[labelLease] = "true"
		if _, err := s.keeper(s.life, s.name(".lease"), labels, nil); err != nil && s.life.Err() == nil {
			s.notify("after %s, a perfrun on another machine may take this run for an orphan, as its lease did not start: %v", leaselessGrace, err)
		}
	})
}

// keeper starts a container that does nothing, and exits when the run closes or
// the launcher dies: the daemon closes its input when our connection ends.
func (s *scope) keeper(ctx context.Context, name string, labels map[string]string, mounts []mount.Mount) (string, error) {
	// The run's base has the agent on it already; without one, ask no registry.
	base := engine.Image{Variant: engine.VariantScratch}
	if known := s.base.Load(); known != nil {
		base = *known
	}
	id, err := s.createContainer(ctx, blueprint{
		name: name, image: base, agent: true,
		config: container.Config{
			Entrypoint: []string{agentbinary.Path, engine.LeaseArgument},
			Labels:     labels, OpenStdin: true, StdinOnce: true, AttachStdin: true,
			NetworkDisabled: true,
		},
		host: container.HostConfig{NetworkMode: "none", Mounts: mounts},
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := toTheEnd(ctx)
	defer cancel()
	stream, err := s.api.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true})
	if err != nil {
		return id, err
	}
	go func() {
		defer stream.Close()
		for {
			select {
			case <-s.life.Done():
				return
			case <-time.After(engine.LeaseBeat):
			}
			if _, err := stream.Conn.Write([]byte{'\n'}); err != nil {
				return
			}
		}
	}()
	return id, s.api.ContainerStart(ctx, id, container.StartOptions{})
}
