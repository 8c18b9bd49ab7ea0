package docker

import (
	"context"
	"fmt"

	"github.com/docker/docker/api/types/container"

	"github.com/perfrun/perfrun/internal/engine"
)

// helperShares is a weight well above a container's usual 1024, since packets wait while the helper does.
const helperShares = 65536

// holdNetwork starts the network helper's container with the instance's names and address, and plans the
// instance into its network namespace. That namespace, and the rules in it, then outlast the instance's restarts.
func (i *instance) holdNetwork(ctx context.Context, plan *containerPlan) (err error) {
	s := i.scope
	i.helper, err = s.hold(ctx, containerPlan{
		name:   s.name(".network-" + i.spec.Name),
		config: container.Config{Hostname: plan.config.Hostname, User: "0", Labels: s.labels()},
		host: container.HostConfig{
			NetworkMode: plan.host.NetworkMode, Resources: container.Resources{CPUShares: helperShares},
			CapDrop: []string{"ALL"}, CapAdd: []string{"NET_ADMIN"}, SecurityOpt: []string{"no-new-privileges"}, ReadonlyRootfs: true,
		},
		endpoints: plan.endpoints,
	})
	if err != nil {
		return fmt.Errorf("starting its network helper, which needs a daemon that grants NET_ADMIN: %w", err)
	}
	plan.config.Hostname, plan.host.NetworkMode, plan.endpoints = "", container.NetworkMode("container:"+i.helper), nil
	return nil
}

func (i *instance) ExecInHelper(ctx context.Context, spec engine.ExecSpec) (int, error) {
	return i.exec(ctx, i.helper, spec)
}
