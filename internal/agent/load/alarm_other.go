//go:build !linux

package load

// newAlarm uses the runtime's timers, which kqueue takes to the nanosecond.
func newAlarm() alarm { return runtimeAlarm{} }
