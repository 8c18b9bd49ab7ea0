package engine

import "context"

// NetworkHolder is an instance whose Spec asked for a NetworkHelper: a container in its network namespace
// that outlasts its restarts, has NET_ADMIN and perfrun at Scope.AgentPath, and is in none of its usage.
type NetworkHolder interface {
	// ExecInHelper is Exec in that container. It works once the instance has been started.
	ExecInHelper(ctx context.Context, spec ExecSpec) (int, error)
}
