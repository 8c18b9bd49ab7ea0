//go:build !linux

package load

// newAlarm uses the runtime's timers, which kqueue makes exact enough.
func newAlarm() alarm { return runtimeAlarm{} }
