// Package offcpu says where threads waited: in which of the application's methods, for what, and whether
// they merely had nothing to do. It takes stacks from any source.
package offcpu

import (
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
)

// A Frame is a method, or a native function with its library.
type Frame struct{ Name, Library string }

// A Stack is where a thread waited.
type Stack struct {
	frames []string // from the root
	waiter int      // the innermost frame of the application, or the best stand-in for it
	entry  int      // the outermost one; -1 if the application has none
	Reason result.WaitReason
	Syncs  bool // it is in a call that waits until a file is on the disk
}

// Waiter is the method that waited.
func (s Stack) Waiter() string { return s.frames[s.waiter] }

// call is what the waiter had called, if anything.
func (s Stack) call() string {
	if s.waiter+1 < len(s.frames) {
		return s.frames[s.waiter+1]
	}
	return ""
}

// A sign is frames that give a wait's reason away. In a list of them, the first that fits counts.
type sign struct {
	reason   result.WaitReason
	patterns []string
}

func reasonOf(signs []sign, frames []string) result.WaitReason {
	for _, sign := range signs {
		if slices.ContainsFunc(frames, func(frame string) bool { return matchesAny(sign.patterns, frame) }) {
			return sign.reason
		}
	}
	return result.WaitOther
}

// newStack finds the application's frames. Without any, the waiter is the innermost that is not plumbing.
func newStack(frames []string, isApplication func(i int) bool, plumbing []string) Stack {
	s := Stack{frames: frames, entry: -1}
	for i, frame := range frames {
		if isApplication(i) {
			if s.waiter = i; s.entry < 0 {
				s.entry = i
			}
		} else if s.entry < 0 && !matchesAny(plumbing, frame) {
			s.waiter = i
		}
	}
	return s
}

// RecordedStack reads a stack of a JFR recording, from the root. It must have a frame.
func RecordedStack(frames []Frame) Stack {
	var java, all []string
	innermost := 0
	for i, frame := range frames {
		if all = append(all, frame.Name); isJava(frame) {
			java, innermost = append(java, frame.Name), i
		}
	}
	if len(java) == 0 {
		s := newStack(all, func(i int) bool { return !isSystem(frames[i]) }, []string{"/*", "*_[k]"})
		s.Reason, s.Syncs = reasonOf(nativeSigns, all[s.waiter:]), slices.ContainsFunc(all[s.waiter:], isSync)
		return s
	}
	// Native frames tell the reason, and are then left out, so that samples and events give the same stacks.
	s := newStack(java, func(i int) bool { return !matchesAny(jdk, java[i]) && !matchesAny(futures, java[i]) }, javaPlumbing)
	s.Syncs = slices.ContainsFunc(all[innermost:], isSync)
	s.Reason = reasonOf(javaSigns, slices.Concat(java[s.waiter:], all[innermost+1:]))
	return s
}

func isSync(frame string) bool { return matchesAny(syncs, frame) }

func isJava(f Frame) bool {
	return f.Library == "" && strings.Contains(f.Name, ".") && !strings.ContainsAny(f.Name, ":/ ")
}

func isSystem(f Frame) bool {
	return f.Library == "" || matchesAny(systemLibraries, f.Library[strings.LastIndexByte(f.Library, '/')+1:])
}

// GoStack reads a stack of a Go block profile, from the root. It must have a frame.
func GoStack(frames []string) Stack {
	s := newStack(frames, func(i int) bool { return !isStandard(frames[i]) && !matchesAny(goWrappers, frames[i]) }, []string{"runtime.*", "sync.*", "internal/*"})
	s.Reason = reasonOf(goSigns, frames[s.waiter:])
	// A closure after "go" mostly just calls the function that does the work.
	if s.entry >= 0 {
		s.entry += slices.Index(frames[s.entry:], s.Goroutine())
	}
	return s
}

// isStandard goes by a list, since a module's path need not have a dot either.
func isStandard(function string) bool {
	end := strings.IndexAny(function, "/.")
	if end < 0 || function[end] == '.' && strings.Contains(strings.SplitN(function, "[", 2)[0], "/") {
		return false
	}
	return slices.Contains(standardPackages, function[:end])
}

// Goroutine is the application's first function on the stack that is not a closure. It is empty if the application has none.
func (s Stack) Goroutine() string {
	if s.entry < 0 {
		return ""
	}
	for _, frame := range s.frames[s.entry:s.waiter] {
		if !isStandard(frame) && !matchesAny(goWrappers, frame) && !strings.Contains(frame, ".func") {
			return frame
		}
	}
	return s.Waiter()
}
