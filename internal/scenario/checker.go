package scenario

import "net/url"

// Checker takes what a check finds wrong with a scenario, and adds the file and
// line of the setting. A path names a setting, such as faults[0].at.
type Checker interface {
	// Given reports whether the setting was written, and is not just a default.
	Given(path string) bool
	// Unknown reports whether the setting could not be read, which has been reported already.
	Unknown(path string) bool
	// Refuse reports a setting that cannot work. It does nothing if the setting is unknown.
	Refuse(path, format string, args ...any)
	// Conflict reports settings that cannot work together, at the one that was given last.
	Conflict(paths []string, format string, args ...any)
	// Warn reports a setting that works, but probably not as it was meant to.
	Warn(path, format string, args ...any)
}

// InWorkload turns keys of the workload into paths.
func InWorkload(keys ...string) []string {
	paths := make([]string, len(keys))
	for i, key := range keys {
		paths[i] = "workload." + key
	}
	return paths
}

// CheckHTTP refuses an address that is given and is not one of HTTP. It returns
// the parsed address, or nil.
func CheckHTTP(c Checker, path, address string) *url.URL {
	parsed, err := url.Parse(Placeholder.ReplaceAllString(address, "1"))
	if err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Hostname() != "" {
		return parsed
	}
	if address != "" {
		c.Refuse(path, "is not an address that starts with http:// or https://")
	}
	return nil
}
