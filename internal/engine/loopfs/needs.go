package loopfs

import "fmt"

// Control is the device that hands out loop devices.
const Control = "/dev/loop-control"

// NoLoopDevices is what a host without Control lacks.
const NoLoopDevices = "disk faults need loop devices, and there is no " + Control + "; load them with modprobe loop"

// KernelLacks refuses a release of Linux from before LOOP_CONFIGURE. One that cannot be read passes.
func KernelLacks(release string) string {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major > 5 || major == 5 && minor >= 8 {
		return ""
	}
	return fmt.Sprintf("disk faults need Linux 5.8, and this is %d.%d; use a newer kernel", major, minor)
}
