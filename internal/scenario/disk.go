package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perfrun/perfrun/internal/result/metric"
)

// The sizes of a volume that has a device of its own.
const (
	DefaultDiskSize Size = 16 << 30
	MinDiskSize     Size = 128 << 20
	MaxDiskSize     Size = 256 << 30
)

// OwnDisk is a volume that needs a device of its own.
type OwnDisk struct {
	Path string
	Size Size
}

// DiskVolumes lists a component's volumes of type disk, each before those that lie inside it.
func (c *Component) DiskVolumes() (disks []OwnDisk) {
	for _, path := range slices.Sorted(maps.Keys(c.Volumes)) {
		if volume := c.Volumes[path]; volume.Type != "tmpfs" {
			disks = append(disks, OwnDisk{Path: path, Size: cmp.Or(volume.Size, DefaultDiskSize)})
		}
	}
	return disks
}

// OwnDisks lists the volumes that each replica of a component needs on a device of their own.
// If a disk fault names one replica, all get them, so that they are alike until the fault.
func (s *Scenario) OwnDisks(component string) []OwnDisk {
	for _, f := range s.Faults {
		if f.Action == nil || !f.Action.Occupies().Disk {
			continue
		}
		for _, target := range f.Action.Occupies().Targets() {
			if name, known := s.ComponentOf(target); known && name == component {
				return s.Components[name].DiskVolumes()
			}
		}
	}
	return nil
}

// OwnDisksSize is the size of a component's OwnDisks, over all its replicas.
func (s *Scenario) OwnDisksSize(component string) (bytes int64) {
	for _, disk := range s.OwnDisks(component) {
		bytes += int64(disk.Size) * int64(len(s.Replicas(component)))
	}
	return bytes
}

// OwnDisksWarning is for a run whose load alone would fill the disks that its faults act on, or "".
func (s *Scenario) OwnDisksWarning(needs Needs) string {
	var room float64
	for name := range s.Components {
		room += float64(s.OwnDisksSize(name))
	}
	kept := float64(max(needs.KeptBytes, needs.DiskBytes))
	if room == 0 || kept <= room {
		return ""
	}
	return fmt.Sprintf("the broker would keep %s, and the volumes under disk faults hold %s in all: if its messages go there, give them a larger size",
		metric.Bytes.Format(kept), metric.Bytes.Format(room))
}
