package client

import "github.com/perfrun/perfrun/internal/driver"

// topic is a place on the broker, under the number that sends and deliveries give for it.
type topic struct {
	Number int `json:"number"`
	driver.Place
}

func laneCount(d driver.Driver) (count int) {
	if placer, ok := d.(driver.Placer); ok {
		count, _ = placer.Lanes()
	}
	return count
}

// places lists what stands for one of the run's topics. The application is negative for a gateway.
func (d *Driver) places(number, application, consumer int) (all []topic) {
	placer, ok := d.Driver.(driver.Placer)
	if !ok {
		return []topic{{number, driver.Place{Name: d.config.Topic(number), FullName: d.config.Topic(number)}}}
	}
	lanes, owned := placer.Lanes()
	lanes = max(lanes, 1)
	for lane := number * lanes; lane < (number+1)*lanes; lane++ {
		if !owned || application < 0 || lane%int(d.config.Workload.Consumers) == consumer {
			all = append(all, topic{lane, placer.Place(lane, application)})
		}
	}
	return all
}

// address gives the numbers under which a message goes to the client.
func (d *Driver) address(m driver.Message) (topic, key uint32) {
	topic, key = uint32(m.Topic), d.Key(m.Device)
	if d.laneCount > 0 {
		topic = topic*uint32(d.laneCount) + key
	}
	return topic, key
}

// locate undoes address. A lane's messages carry no key, so the client's is not used.
func (d *Driver) locate(batch []driver.Delivery) {
	for i := 0; d.laneCount > 0 && i < len(batch); i++ {
		batch[i].Topic, batch[i].Key = batch[i].Topic/d.laneCount, uint32(batch[i].Topic%d.laneCount)
	}
}
