package kafka

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

// routeTimeout is long, because an overloaded broker is slow to tell of its leaders too.
const routeTimeout = 20 * time.Second

// route is the leader of each of a topic's partitions.
type route map[int32]int32

func (r route) leader(partition int32) int32 {
	if leader, known := r[partition]; known {
		return leader
	}
	return noLeader
}

// askRoutes returns the routes of the producer's topics. With an error, some may be missing.
func (p *bulkProducer) askRoutes(ctx context.Context) (routes map[int]route, err error) {
	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	for _, topic := range p.own {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &p.topics[topic]})
	}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	routes = map[int]route{}
	for _, topic := range response.Topics {
		if topic.Topic == nil {
			continue
		}
		if refusal := kerr.ErrorForCode(topic.ErrorCode); refusal != nil {
			err = fmt.Errorf("topic %s: %w", *topic.Topic, refusal)
		} else if number, ours := p.numbers[*topic.Topic]; ours {
			routes[number] = route{}
			for _, partition := range topic.Partitions {
				routes[number][partition.Partition] = partition.Leader
				if trouble := kerr.ErrorForCode(partition.ErrorCode); trouble != nil {
					p.log.Warnf("%s: partition %s/%d: %v", p.name, *topic.Topic, partition.Partition, trouble)
				}
			}
		}
	}
	return routes, err
}

// seekLeaders asks for the routes again, at once unless it has just done so. The caller holds the lock.
func (p *bulkProducer) seekLeaders() {
	if p.seeking {
		return
	}
	p.seeking = true
	pause := driver.ReconnectDelay - time.Since(p.sought)
	p.workers.Go(func() {
		if wait.Sleep(p.life, pause) != nil {
			return
		}
		routes, err := p.askRoutes(p.life)
		if err != nil && p.life.Err() == nil {
			p.log.Warnf("%s cannot find its partitions' leaders: %v", p.name, err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.seeking, p.sought = false, time.Now()
		maps.Copy(p.routes, routes)
		for _, q := range p.queues {
			route, answered := routes[q.topic]
			if leader := route.leader(q.partition); answered && leader != q.leader {
				q.follow(leader)
				q.retryAt = time.Time{}
			} else if q.leader == noLeader && err != nil {
				q.cause = err
			}
		}
		p.dispatch()
	})
}
