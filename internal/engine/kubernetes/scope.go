package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/engine/agentbinary"
	"github.com/perfrun/perfrun/internal/exit"
)

// maxRestarts bounds the containers of one pod.
const maxRestarts = 100

type scope struct {
	engine *Engine
	spec   engine.ScopeSpec
	opened time.Time
	owner  metav1.OwnerReference
	pods   *podWatch

	life context.Context // ends with Close
	end  context.CancelFunc

	images engine.Memo[probed] // by reference
	agents engine.Memo[[]byte] // compressed archives of perfrun, by architecture

	mu        sync.Mutex
	instances []*instance
	serial    int
}

// Open creates the Job that owns the run.
func (e *Engine) Open(ctx context.Context, spec engine.ScopeSpec) (engine.Scope, error) {
	// The wall clock, unlike the monotonic one, goes on while a laptop sleeps.
	s := &scope{engine: e, spec: spec, opened: time.Now().Round(0)}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	err := s.createOwner(ctx)
	if err != nil {
		s.end()
		return nil, err
	}
	if s.pods, err = watchPods(s.life, e, runLabel+"="+spec.ID); err != nil {
		return nil, errors.Join(err, s.Close(context.WithoutCancel(ctx)))
	}
	go s.renewOwner()
	return s, nil
}

// Create makes no pod yet: a pod's mounts are fixed, and files may be added until Start.
func (s *scope) Create(ctx context.Context, spec engine.Spec) (engine.Instance, error) {
	if spec.Resources.Cpuset != "" {
		return nil, exit.Inputf("%s: Kubernetes cannot pin a pod to chosen cores; remove resources.cpuset", spec.Name)
	}
	if spec.Restarts > maxRestarts {
		return nil, exit.Inputf("%s may be restarted %d times, and Kubernetes allows %d; limit the fault with times", spec.Name, spec.Restarts, maxRestarts)
	}
	image, err := s.probe(ctx, spec.Image, spec.Placement)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Name, err)
	}
	return s.add(spec, image)
}

func (s *scope) add(spec engine.Spec, image probed) (*instance, error) {
	user, err := resolveUser(spec.User, image.user)
	if err != nil {
		return nil, exit.Inputf("%s: %w", spec.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	i := newInstance(s, spec, image, user, fmt.Sprintf("%s-%d-%s", s.owner.Name, s.serial, dnsLabel(spec.Name)))
	s.instances = append(s.instances, i)
	return i, nil
}

func (s *scope) all() []*instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.instances)
}

func (s *scope) Endpoint(host string, port int) (string, int, error) { return host, port, nil }
func (s *scope) Bind() string                                        { return "0.0.0.0" }
func (s *scope) Root(string) string                                  { return "" }
func (s *scope) AgentPath() string                                   { return agentbinary.Path }

func (s *scope) notify(message string) {
	if s.spec.Notify != nil {
		s.spec.Notify(message)
	}
}

// Close waits until the pods are gone, so that they do not compete with the next run.
func (s *scope) Close(ctx context.Context) error {
	if s.life.Err() != nil {
		return nil
	}
	defer s.end()
	err := each(s.all(), func(i *instance) error { return i.Remove(ctx) })
	// With the Job gone, Kubernetes removes whatever is left.
	return errors.Join(err, s.engine.deleteOwner(context.WithoutCancel(ctx), s.owner.Name))
}

// each calls do for all instances at once.
func each(instances []*instance, do func(*instance) error) error {
	failures := make([]error, len(instances))
	var group sync.WaitGroup
	for n, i := range instances {
		group.Go(func() { failures[n] = do(i) })
	}
	group.Wait()
	return errors.Join(failures...)
}
