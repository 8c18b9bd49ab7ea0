package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/result/metric"
	"github.com/perfrun/perfrun/internal/scenario"
)

// onDisks is what a fault on the disks of these components or replicas occupies.
func onDisks(targets []string, o scenario.Occupation) scenario.Occupation {
	if o.Disk = true; len(targets) > 0 {
		o.Target, o.Also = targets[0], targets[1:]
	}
	return o
}

// checkDisks refuses a target that has no disk for the fault to act on.
func checkDisks(c Check, targets []string) {
	name := c.Scenario.Faults[c.Index].Name
	for _, target := range targets {
		component, known := c.Scenario.ComponentOf(target)
		if !known || scenario.IsAgent(component) || c.Unknown("components."+component+".volumes") {
			continue // the loader has refused it
		}
		disks := c.Scenario.Components[component].DiskVolumes()
		if len(disks) == 0 {
			c.Refuse(c.Path+"."+name, "%s has no volume of type disk; name the folder that it keeps its data in, as in components.%s.volumes: {/data: {type: disk}}", target, component)
		}
		for path, volume := range c.Scenario.Components[component].Volumes {
			inside := func(disk scenario.OwnDisk) bool { return strings.HasPrefix(disk.Path, path+"/") }
			if volume.Type == "tmpfs" && slices.ContainsFunc(disks, inside) {
				c.Refuse(c.Path+"."+name, "%s has a disk inside its tmpfs %s, which a power cut empties; move one of them", target, path)
			}
		}
	}
}

// noteUntouched marks a fault on disks that nothing was written to. The data is then elsewhere, and out of its reach.
func noteUntouched(t Target, replica string, disks []engine.DiskState) {
	if len(disks) > 0 && !slices.ContainsFunc(disks, func(d engine.DiskState) bool { return !d.Untouched }) {
		t.Idle(fmt.Sprintf("%s wrote nothing to %s, so it tested nothing; give the component a volume for the folder that it keeps its data in", replica, disks[0].Path))
	}
}

// checkDiskSizes refuses a size that nothing would enforce, and one that no disk can have.
func checkDiskSizes(c scenario.Checker, s *scenario.Scenario) {
	unread := slices.ContainsFunc(s.Faults, func(f scenario.Fault) bool { return f.Action == nil })
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		for _, disk := range s.Components[name].DiskVolumes() {
			switch at := "components." + name + ".volumes." + disk.Path; {
			case s.Components[name].Volumes[disk.Path].Size == 0:
			case s.OwnDisks(name) == nil && !unread:
				c.Conflict([]string{at + ".size", at + ".type"}, "only type: tmpfs has a size, unless a powerCut or fillDisk names %s", name)
			case disk.Size < scenario.MinDiskSize || disk.Size > scenario.MaxDiskSize:
				c.Refuse(at+".size", "a disk has from %s to %s", bytesText(int64(scenario.MinDiskSize)), bytesText(int64(scenario.MaxDiskSize)))
			}
		}
	}
}

func bytesText(count int64) string { return metric.Bytes.Format(float64(count)) }
