package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/perfrun/perfrun/internal/wait"
)

// podWatch holds the latest state of a run's pods, through one stream.
type podWatch struct {
	engine   *Engine
	selector string

	mu      sync.Mutex
	pods    map[string]podState
	changed chan struct{}
}

// podState has a nil Pod until the pod is first seen, and keeps the last one when it is gone.
type podState struct {
	*corev1.Pod
	gone bool
}

func watchPods(life context.Context, e *Engine, selector string) (*podWatch, error) {
	w := &podWatch{engine: e, selector: selector, pods: map[string]podState{}, changed: make(chan struct{})}
	stream, err := w.open(life)
	if err != nil {
		return nil, fmt.Errorf("watching pods in namespace %s: %w", e.namespace, err)
	}
	go func() {
		w.follow(stream)
		for wait.Sleep(life, 500*time.Millisecond) == nil {
			if stream, err := w.open(life); err == nil {
				w.follow(stream)
			}
		}
	}()
	return w, nil
}

// open lists the pods, since a broken stream may have missed changes, and watches from there.
func (w *podWatch) open(ctx context.Context) (watch.Interface, error) {
	var list corev1.PodList
	if err := call(ctx, w.engine.pods(http.MethodGet).Param("labelSelector", w.selector), &list); err != nil {
		return nil, err
	}
	w.update(func() {
		for name, state := range w.pods {
			w.pods[name] = podState{state.Pod, true}
		}
		for _, pod := range list.Items {
			w.pods[pod.Name] = podState{Pod: &pod}
		}
	})
	stream, err := w.engine.pods(http.MethodGet).Param("labelSelector", w.selector).
		Param("watch", "true").Param("resourceVersion", list.ResourceVersion).Param("timeoutSeconds", "300").Watch(ctx)
	return stream, withFix(err)
}

func (w *podWatch) follow(stream watch.Interface) {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return
		}
		w.update(func() { w.pods[pod.Name] = podState{pod, event.Type == watch.Deleted} })
	}
}

func (w *podWatch) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *podWatch) get(name string) (podState, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.pods[name], w.changed
}

// await returns the pod once done holds, which it asks at each change and each second.
func (w *podWatch) await(ctx context.Context, name string, done func(podState) bool) (podState, error) {
	for {
		state, changed := w.get(name)
		if state.Pod != nil && done(state) {
			return state, nil
		}
		select {
		case <-ctx.Done():
			return state, context.Cause(ctx)
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}
