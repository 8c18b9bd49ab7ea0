package jfc

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// CheckProfilerOptions checks asyncProfilerOptions, such as event=cpu,interval=10ms,alloc=2m.
// Which other options exist depends on the profiler's release, so those are left for it to check.
func CheckProfilerOptions(options string) error {
	if options == "" {
		return nil
	}
	if strings.ContainsFunc(options, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`"'\`, r)
	}) || strings.HasPrefix(options, "-") {
		return errors.New("write the options as async-profiler's agent takes them, between commas and without spaces or quotes: event=cpu,interval=10ms")
	}
	for option := range strings.SplitSeq(options, ",") {
		name, _, _ := strings.Cut(option, "=")
		if name == "" {
			return errors.New("an option has no name; remove the extra comma")
		}
		if reason := reserved(strings.ToLower(name)); reason != "" {
			return fmt.Errorf("the option %q cannot be set: %s", name, reason)
		}
	}
	return nil
}

func reserved(name string) string {
	switch name {
	case "jfrsync":
		return "perfrun sets it to the merged configuration; use jfrConfigurations and jfrEvents"
	case "file", "log":
		return "perfrun names the files, so that it can copy them out; remove it"
	case "start", "resume", "stop", "dump", "check", "status", "metrics", "meminfo", "list", "version", "loop", "timeout":
		return "perfrun starts and stops the recording, and cuts it to the measured window; remove it"
	case "collapsed", "flamegraph", "tree", "flat", "traces", "summary", "otlp":
		return "the recording is always JFR; perfrun jfr flame turns it into other formats"
	case "server":
		return "a run opens no port for the profiler; remove it"
	}
	return ""
}
