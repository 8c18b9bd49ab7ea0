package result

import "time"

// Profile is one recording of a component, cut to the measured window.
// Its paths are relative to the run directory.
type Profile struct {
	Name     string `json:"name"`
	Runtime  string `json:"runtime,omitempty"`  // jvm, go or native
	Recorder string `json:"recorder,omitempty"` // such as "async-profiler 4.6 with JFR"
	Sampler  string `json:"sampler,omitempty"`  // of CPU time, such as ctimer or perf_events
	JVM      string `json:"jvm,omitempty"`      // its version
	Options  string `json:"options,omitempty"`  // async-profiler's, as they took effect

	// Configurations names what was merged into the file Configuration.
	Configurations []string `json:"jfrConfigurations,omitempty"`
	Configuration  string   `json:"jfrConfiguration,omitempty"`
	Recording      string   `json:"recording,omitempty"`   // the whole JFR file
	Measurement    string   `json:"measurement,omitempty"` // its measured window
	Salvaged       bool     `json:"salvaged,omitempty"`    // from a process that was killed
	Notes          []string `json:"notes,omitempty"`
	SampleTimes    string   `json:"sampleTimes,omitempty"` // when a Go program's CPU samples were taken

	// From and To are the part of the window that it covers, on the run's clock.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	Views    []ProfileView `json:"views,omitempty"`
	GCPauses []Pause       `json:"gcPauses,omitempty"`
	Unnamed  *Unnamed      `json:"unnamed,omitempty"`
	Netty    *Netty        `json:"netty,omitempty"`
	OffCPU   *OffCPU       `json:"offCpu,omitempty"`
	Blocked  *Blocked      `json:"blocked,omitempty"` // on a replica's first recording, for all its processes
}

// ProfileView is one kind of sample.
type ProfileView struct {
	View    string   `json:"view"` // cpu, wall, alloc, lock, offcpu, nativemem, netty-chunks, mutex or block
	Pprof   string   `json:"pprof"`
	Page    string   `json:"page"` // empty for an offcpu view in which all waits were idle
	Total   float64  `json:"total,omitempty"`
	Unit    string   `json:"unit,omitempty"` // s, B or count (of samples)
	Hottest []Method `json:"hottest,omitempty"`

	Revision int `json:"revision,omitempty"` // of the view's meaning; absent for the first
}

// ViewRevision is what a view that is made today has. Since revision 2, the lock view has no idle threads.
func ViewRevision(view string) int {
	if view == "lock" {
		return 2
	}
	return 0
}

// Method is a frame's share of a view, from 0 to 1: by itself, and with what it calls.
type Method struct {
	Name  string  `json:"name"`
	Self  float64 `json:"self"`
	Total float64 `json:"total"`
}

// Unnamed is the share of CPU samples that have a native frame without a name, from 0 to 1.
type Unnamed struct {
	Share     float64            `json:"share"`
	Libraries map[string]float64 `json:"libraries,omitempty"`
}

// Pause is one stop of the world, on the run's clock.
type Pause struct {
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
}
