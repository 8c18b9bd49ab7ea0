package measure

import "github.com/perfrun/perfrun/internal/result"

// Fault is one occurrence of a fault, before its effects have been worked out.
type Fault struct {
	result.Fault
	// Replica is the first replica of its target, whose log explains a failure.
	Replica string
	// Joiners are the applications that it let in.
	Joiners []int
}
