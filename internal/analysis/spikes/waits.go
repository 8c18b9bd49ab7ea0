package spikes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// leastSlack allows for a message's way to the stall and on from it.
const leastSlack = 10 * time.Millisecond

// waits gives an account for each cause among a replica's waits that fit the spike.
func (s *suspects) waits(r *replica, spike spike) (accounts []account) {
	byCause := map[result.Cause][]measure.Wait{}
	for _, w := range r.Waits {
		if s.fits(w, spike) && r.holdsUp(w) && !r.harmless(w) && !r.knownBetter(w) {
			w = r.behindLock(w)
			byCause[w.Cause] = append(byCause[w.Cause], w)
		}
	}
	for _, cause := range deepestFirst {
		if waits := byCause[cause]; len(waits) > 0 {
			a := account{cause: cause, replica: r}
			for _, w := range waits {
				a.spans = append(a.spans, span{w.From, w.To}.within(spike.slowest))
			}
			a.explains = union(a.spans)
			a.evidence = r.describe(waits, a.explains)
			accounts = append(accounts, a)
		}
	}
	return accounts
}

// fits holds for a wait that met the slowest message, and neither began nor ended while messages flowed.
func (s *suspects) fits(w measure.Wait, spike spike) bool {
	whole := span{w.From, w.To}
	if whole.within(spike.slowest).length() == 0 {
		return false
	}
	bounds := spike.widened(w.Error + s.Spacing + spike.usual + max(leastSlack, whole.length()/5))
	return bounds.holds(w.From) && bounds.holds(w.To)
}

// knownBetter holds for a thread's wait for the disk if a profile shows which goroutine it was running. Any thread runs any goroutine.
func (r *replica) knownBetter(w measure.Wait) bool {
	whole := span{w.From, w.To}
	return w.Cause == result.CauseDisk && !w.Goroutine && slices.ContainsFunc(r.Waits, func(g measure.Wait) bool {
		return g.Goroutine && g.Cause == result.CauseDisk && whole.within(span{g.From, g.To}.widened(g.Error+w.Error)).length() >= whole.length()/2
	})
}

// behindLock passes a wait for a lock on to the disk, if that is what its holder waited for.
func (r *replica) behindLock(w measure.Wait) measure.Wait {
	if w.Holder == "" {
		return w
	}
	whole := span{w.From, w.To}
	for _, held := range r.Waits {
		if held.Thread == w.Holder && cmp.Or(held.ThreadID, w.HolderID) == w.HolderID && held.Cause == result.CauseDisk &&
			float64(whole.within(span{held.From, held.To}).length()) >= nearly*float64(whole.length()) {
			w.Cause, w.Detail = held.Cause, w.Detail+", which "+held.What
			break
		}
	}
	return w
}

// describe tells of the longest wait, and prefers one that was timed to one that was sampled.
func (r *replica) describe(waits []measure.Wait, total time.Duration) string {
	certain := func(w measure.Wait) time.Duration { return time.Duration(w.To-w.From) - 2*w.Error }
	w := slices.MaxFunc(waits, func(a, b measure.Wait) int { return int(certain(a) - certain(b)) })
	length := time.Duration(w.To - w.From)
	who, about := r.Name, ""
	if w.Thread != "" {
		who = fmt.Sprintf("%q in %s", w.Thread, r.Name)
	}
	if w.Error > 0 {
		about = "about "
	}
	text := fmt.Sprintf("for %s%s, %s %s", about, format(length), who, w.What)
	if w.Detail != "" {
		text += " (" + w.Detail + ")"
	}
	if total > length*3/2 {
		text += fmt.Sprintf(", and %d such waits took %s in all", len(waits), format(total))
	}
	return text
}
