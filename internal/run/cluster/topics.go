package cluster

import (
	"context"
	"slices"
)

// topicGate has the user's topics made once the brokers are ready, and holds back the components that use them.
type topicGate struct {
	before, after []string
	made          chan struct{}
}

func (c *Cluster) newTopicGate() *topicGate {
	gate := &topicGate{made: make(chan struct{})}
	if c.MakeTopics != nil {
		gate.before, gate.after = c.Scenario.TopicOrder()
	}
	return gate
}

func (c *Cluster) makeTopics(ctx context.Context, gate *topicGate) error {
	if c.MakeTopics == nil {
		return nil
	}
	first := []*Member{c.Helper}
	for _, name := range gate.before {
		first = append(first, c.Find(name)...)
	}
	err := awaitReady(ctx, first...)
	if err == nil {
		err = c.MakeTopics(ctx)
	}
	if err == nil {
		close(gate.made)
	}
	return err
}

// pass needs no deadline of its own, for the same reason as awaitReady.
func (g *topicGate) pass(ctx context.Context, m *Member) error {
	if !slices.Contains(g.after, m.Spec.Component) {
		return nil
	}
	select {
	case <-g.made:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
