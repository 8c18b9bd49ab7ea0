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

type run struct {
	engine *Engine
	spec   engine.RunSpec
	opened time.Time
	owner  metav1.OwnerReference
	pods   *podWatch

	life context.Context // ends with Close
	end  context.CancelFunc

	images once[probed] // by reference
	agents once[[]byte] // compressed archives of perfrun, by architecture

	mu        sync.Mutex
	instances []*instance
	serial    int
}

// Open creates the Job that owns the run.
func (e *Engine) Open(ctx context.Context, spec engine.RunSpec) (engine.Run, error) {
	// The wall clock, unlike the monotonic one, goes on while a laptop sleeps.
	r := &run{engine: e, spec: spec, opened: time.Now().Round(0)}
	r.life, r.end = context.WithCancel(context.WithoutCancel(ctx))
	err := r.createOwner(ctx)
	if err != nil {
		r.end()
		return nil, err
	}
	if r.pods, err = watchPods(r.life, e, runLabel+"="+spec.ID); err != nil {
		return nil, errors.Join(err, r.Close(context.WithoutCancel(ctx)))
	}
	go r.renewOwner()
	return r, nil
}

// Create makes no pod yet: a pod's mounts are fixed, and files may be added until Start.
func (r *run) Create(ctx context.Context, spec engine.Spec) (engine.Instance, error) {
	if spec.Resources.Cpuset != "" {
		return nil, exit.Inputf("%s: Kubernetes cannot pin a pod to chosen cores; remove resources.cpuset", spec.Name)
	}
	if spec.Restarts > maxRestarts {
		return nil, exit.Inputf("%s may be restarted %d times, and Kubernetes allows %d; limit the fault with times", spec.Name, spec.Restarts, maxRestarts)
	}
	image, err := r.probe(ctx, spec.Image, spec.Placement)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.Name, err)
	}
	return r.add(spec, image)
}

func (r *run) add(spec engine.Spec, image probed) (*instance, error) {
	user, err := resolveUser(spec.User, image.user)
	if err != nil {
		return nil, exit.Inputf("%s: %w", spec.Name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.serial++
	i := newInstance(r, spec, image, user, fmt.Sprintf("%s-%d-%s", r.owner.Name, r.serial, dnsLabel(spec.Name)))
	r.instances = append(r.instances, i)
	return i, nil
}

func (r *run) all() []*instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.instances)
}

func (r *run) Endpoint(host string, port int) (string, int, error) { return host, port, nil }
func (r *run) Bind() string                                        { return "0.0.0.0" }
func (r *run) Root(string) string                                  { return "" }
func (r *run) AgentPath() string                                   { return agentbinary.Path }

func (r *run) notify(message string) {
	if r.spec.Notify != nil {
		r.spec.Notify(message)
	}
}

// Close waits until the pods are gone, so that they take nothing from the next run.
func (r *run) Close(ctx context.Context) error {
	if r.life.Err() != nil {
		return nil
	}
	defer r.end()
	err := each(r.all(), func(i *instance) error { return i.Remove(ctx) })
	// With the Job gone, Kubernetes removes whatever is left.
	return errors.Join(err, r.engine.deleteOwner(context.WithoutCancel(ctx), r.owner.Name))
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

// once keeps the first success for each key, and lets one caller at a time try.
type once[T any] struct{ entries sync.Map }

type onceEntry[T any] struct {
	sync.Mutex
	value *T
}

func (o *once[T]) get(key string, compute func() (T, error)) (T, error) {
	stored, _ := o.entries.LoadOrStore(key, &onceEntry[T]{})
	entry := stored.(*onceEntry[T])
	entry.Lock()
	defer entry.Unlock()
	if entry.value == nil {
		value, err := compute()
		if err != nil {
			return value, err
		}
		entry.value = &value
	}
	return *entry.value, nil
}
