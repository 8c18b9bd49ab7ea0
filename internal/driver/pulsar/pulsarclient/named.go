package pulsarclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/perfrun/perfrun/internal/driver"
	"github.com/perfrun/perfrun/internal/wait"
)

const latest = `{"ledgerId":9223372036854775807,"entryId":9223372036854775807,"partitionIndex":-1}`

// list gives the namespace's partitioned topics or, without that, its plain topics and partitions.
func (d *pulsarDriver) list(ctx context.Context, partitioned bool) (names []string, err error) {
	path := "persistent/" + d.settings.Namespace
	if partitioned {
		path += "/partitioned"
	}
	answer, err := d.admin.call(ctx, http.MethodGet, path, "")
	if err == nil {
		err = json.Unmarshal(answer, &names)
	}
	return names, err
}

// setUpNamed sets policies only on a topic that it has made.
func (d *pulsarDriver) setUpNamed(ctx context.Context) error {
	path := "persistent/" + d.topic(0)
	err := driver.Retry(ctx, driver.ReadyTimeout, func(ctx context.Context) error {
		err := d.findOrMake(ctx, path)
		if hasStatus(err, refusals...) {
			return wait.Permanent(err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot find or make topic %s (%w): the user needs admin rights in the namespace", d.topic(0), err)
	}
	if d.made {
		return d.configure(ctx, 0)
	}
	return d.subscribeAll(ctx, 0, latest)
}

func (d *pulsarDriver) findOrMake(ctx context.Context, path string) error {
	answer, err := d.admin.call(ctx, http.MethodGet, path+"/partitions", "")
	var metadata struct{ Partitions int }
	if err == nil {
		err = json.Unmarshal(answer, &metadata)
	}
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	if metadata.Partitions > 0 {
		d.partitions = metadata.Partitions
		return nil
	}
	plain, err := d.list(ctx, false)
	if err != nil {
		return err
	}
	if slices.Contains(plain, "persistent://"+d.topic(0)) {
		d.partitions, d.unpartitioned = 1, true
		return nil
	}
	_, err = d.admin.call(ctx, http.MethodPut, path+"/partitions", strconv.Itoa(d.partitions))
	d.made = err == nil
	return err
}

// unsubscribe takes the run's subscriptions off a topic that was there before.
func (d *pulsarDriver) unsubscribe(ctx context.Context) error {
	for application := range d.config.Subscriptions() {
		name := d.config.Application(application)
		if err := d.admin.change(ctx, http.MethodDelete, "persistent/"+d.topic(0)+"/subscription/"+name+"?force=true", "", http.StatusNotFound); err != nil {
			return fmt.Errorf("cannot remove subscription %s of topic %s: %w", name, d.topic(0), err)
		}
	}
	return nil
}

func (*pulsarDriver) Lanes() (count int, owned bool) { return 0, false }

func (d *pulsarDriver) Place(topic, _ int) driver.Place {
	return driver.Place{Name: d.localName(topic), FullName: "persistent://" + d.topic(topic)}
}
