package docker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// Flows reads the container's interfaces itself where it can, as Usage does its cgroup.
func (i *instance) Flows(ctx context.Context) (map[string]measure.Flow, error) {
	for _, pid := range i.Processes() {
		if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/dev", pid)); err == nil {
			return engine.ParseInterfaces(string(text))
		}
	}
	stats, err := i.askStats(ctx)
	if err == nil && len(stats.Networks) == 0 {
		err = errors.New("the daemon tells nothing of its network")
	}
	flows := map[string]measure.Flow{}
	for name, network := range stats.Networks {
		flows[name] = measure.Flow{Received: int64(network.RxBytes), Sent: int64(network.TxBytes)}
	}
	return flows, err
}
