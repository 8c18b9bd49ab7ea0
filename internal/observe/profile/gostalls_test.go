package profile

import (
	"bytes"
	"context"
	"errors"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/measure"
)

// The stall begins at 1000, is looked at from 1040 in steps of 40, and is over at the last look.
func followLooks(t *testing.T, looks ...string) []measure.Wait {
	n := 0
	await := func(context.Context, int64) (int64, error) {
		if n == len(looks)-1 {
			return 0, nil
		}
		return 1000, nil
	}
	waits, err := followStall(t.Context(), await, func() time.Time { return time.Unix(0, int64(1000+40*n)) }, func() (map[measure.Wait]bool, error) {
		seen := map[measure.Wait]bool{}
		for thread := range strings.FieldsSeq(looks[n]) {
			seen[measure.Wait{Thread: thread}] = true
		}
		if n++; seen[measure.Wait{Thread: "down"}] {
			return nil, errors.New("refused")
		}
		return seen, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return waits
}

func TestAGoroutineCountsOnlyIfItsWaitEndsWithTheStall(t *testing.T) {
	waits := followLooks(t, "stalled always", "stalled always", "stalled always", "always")
	want := []measure.Wait{{Thread: "stalled", From: 1020, To: 1140, Error: 20, Busy: true}, {Thread: "always", From: 1020, To: 1160, Error: 20}}
	if !slices.Equal(waits, want) {
		t.Errorf("got %+v, want %+v", waits, want)
	}
	if waits := followLooks(t, "stalled", "down", ""); len(waits) > 0 {
		t.Errorf("a program that went down gave %+v", waits)
	}
}

//go:noinline
func wantsLock(lock *sync.Mutex) {
	lock.Lock()
	defer lock.Unlock()
}

func TestAGoroutineProfileShowsWhoWaitsForAMutex(t *testing.T) {
	waiting := func() bool {
		var profile bytes.Buffer
		if err := pprof.Lookup("goroutine").WriteTo(&profile, 0); err != nil {
			t.Fatal(err)
		}
		waits, err := waitingGoroutines(profile.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		for wait := range waits {
			if wait.Cause == result.CauseLock && strings.HasSuffix(wait.What, ".wantsLock") {
				return true
			}
		}
		return false
	}
	if waiting() {
		t.Fatal("a wait was seen before there was one")
	}
	var lock sync.Mutex
	lock.Lock()
	defer lock.Unlock()
	go wantsLock(&lock)
	for deadline := time.Now().Add(time.Minute); !waiting(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the wait was never seen")
		}
	}
}
