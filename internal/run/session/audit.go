package session

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perfrun/perfrun/internal/agent"
	"github.com/perfrun/perfrun/internal/agent/load"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
	"github.com/perfrun/perfrun/internal/run/fleet"
	"github.com/perfrun/perfrun/internal/wait"
)

const (
	// shortestAuditTimeout leaves time to connect and to load a topic, which a drain does not need.
	shortestAuditTimeout = 10 * time.Second
	// auditBudget bounds the audit's own data where the scenario bounds no application's.
	auditBudget = 64 << 20
)

// audit has the helper read back all that the broker stores. The helper is in no figure, no fault
// reaches it, and it has the built-in driver whatever the applications run. The broker has been idle for a time already.
func (s *Session) audit(ctx context.Context, idle time.Duration) error {
	t := s.traffic
	t.stopWatching(ctx) // so that the reading is in no sample and no peak
	t.journal.phase(result.PhaseAudit, nil)
	if rest := s.config.Loaded.Storage().CacheTime.Std() - idle; rest > 0 {
		s.Say(fmt.Sprintf("waiting %s for the broker's cache to expire", rest.Round(time.Second)))
		if err := wait.Sleep(ctx, rest); err != nil {
			return err
		}
	}
	manifest, err := t.fleet.Manifest(ctx)
	if err != nil {
		return err
	}
	times, err := t.fleet.SendTimes(ctx)
	if err != nil {
		return err
	}
	helper, config := t.helper(), t.fleet.Applications[0].Config
	config.Budget, config.SpillDir = cmp.Or(config.Budget, auditBudget+4*int64(config.Workload.Devices)+256*int64(config.Workload.Gateways)), s.scope.Root(helper.Name)+"/tmp"
	timeout := min(max(config.Workload.DrainTimeout.Std(), shortestAuditTimeout), 1000*time.Hour)
	loaded := t.journal.now().Sub(time.Unix(0, t.stages[0].Start))
	request := load.Audit{Config: config, Manifest: manifest, SendTimes: times, Timeout: timeout, Longest: measure.DrainTimeouts * (timeout + loaded)}
	found, err := agent.Audit.Call(ctx, helper.Client, 2*request.Longest+setupTimeout, request)
	if err != nil {
		return fleet.Error{Agent: helper.Name, Err: err}
	}
	t.journal.result.Delivery.SetAudit(found)
	return nil
}
