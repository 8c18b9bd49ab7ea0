package profile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/jfc"
)

// replacedEvents lists the JDK's events that async-profiler turns off, to record them in its own way.
var replacedEvents = []string{
	"jdk.ExecutionSample", "jdk.NativeMethodSample", "jdk.CPUTimeSample", "jdk.JavaMonitorEnter", "jdk.ThreadPark",
	"jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB", "jdk.ObjectAllocationSample", "jdk.OldObjectSample",
}

// differences compares the settings that a JVM reported with those that it was given.
func (c *configuration) differences(effective jfc.Settings, withProfiler bool) (found []string) {
	for _, key := range slices.Sorted(maps.Keys(c.settings)) {
		event, _, _ := strings.Cut(key, "#")
		want, got := c.settings[key], effective[key]
		_, asked := c.asked[key]
		_, known := effective[event+"#enabled"]
		switch on := c.settings[event+"#enabled"] != "false"; {
		case !on && key != event+"#enabled":
		case withProfiler && slices.Contains(replacedEvents, event) && effective[event+"#enabled"] == "false":
			if asked && on {
				found = append(found, key+" has no effect, since async-profiler records that event in its own way")
			}
		case got == "" && asked && on && known:
			found = append(found, key+" is not a setting of that event")
		case got == "" && asked && on && strings.HasPrefix(event, "jdk."):
			found = append(found, key+" is of an event that this JVM does not have")
		case got != "" && asked && !sameSetting(want, got), got != "" && key == event+"#enabled" && want != got:
			found = append(found, fmt.Sprintf("%s is %s, not %s", key, got, want))
		}
	}
	return found
}

func sameSetting(a, b string) bool {
	a, b = strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", "")
	zero := func(value string) bool { return strings.TrimRight(value, "numshd") == "0" }
	return a == b || zero(a) && zero(b)
}

// silent lists the configurations that turn on custom events of which none came.
func (c *configuration) silent(recordings []*capture, inline jfc.Settings) (found []string) {
	sources := map[string]jfc.Settings{"jfrEvents": inline}
	maps.Copy(sources, c.files)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		custom := slices.DeleteFunc(sources[name].Enabled(), func(event string) bool {
			return strings.HasPrefix(event, "jdk.") || c.settings[event+"#enabled"] != "true"
		})
		came := func(event string) bool {
			return slices.ContainsFunc(recordings, func(r *capture) bool { return r.events[event] > 0 })
		}
		if len(custom) == 0 || slices.ContainsFunc(custom, came) {
			continue
		}
		cause := "check their names, and that the program reaches the code that emits them"
		if strings.HasPrefix(custom[0], "io.netty.") {
			cause = "Netty emits them from 4.2.4 on; for a program without that, set jfrConfigurations: [profile]"
		}
		found = append(found, fmt.Sprintf("none of the custom events of %s came (%s): %s", name, joinFirst(custom, ", "), cause))
	}
	return found
}

// joinFirst joins the first few items.
func joinFirst(items []string, separator string) string {
	const shown = 6
	if len(items) > shown {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(items, separator)
}
