package host

import (
	"os"
	"runtime"
	runtimedebug "runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/perfrun/perfrun/internal/agent/gomem"
)

var headroomOnce sync.Once

// keepHeadroom spaces out collections. The live heap is a few megabytes, and client
// libraries allocate for each message, so Go's default would collect all the time.
// A large heap is collected as usual, and so is any when the user has set GOGC.
func keepHeadroom(budget int64) {
	headroom := uint64(gomem.Headroom)
	if budget > 0 {
		headroom = min(headroom, uint64(budget)/8)
	}
	if os.Getenv("GOGC") == "" {
		headroomOnce.Do(func() { retune(headroom) })
	}
}

// retune runs again after each collection.
func retune(headroom uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	runtimedebug.SetGCPercent(gcPercent(headroom, live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), retune, headroom)
}

func gcPercent(headroom, live uint64) int {
	const smallestHeap = 4 << 20 // the runtime's, which it also scales by the percentage
	return int(max(100*headroom/max(live, smallestHeap), 100))
}
