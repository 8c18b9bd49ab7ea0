package recording

import (
	"bytes"
	"slices"
	"sync"
)

// A stackTable holds samples by name, free of the chunks they came from. Its
// size follows the number of distinct stacks, not the length of the recording.
// Chunks look frames and stacks up in parallel, so the ids vary between runs;
// the order of the samples does not.
type stackTable struct {
	frameLock sync.Mutex
	frames    []frame
	frameIDs  map[frame]uint32
	methodIDs map[string]uint32 // by a kind, a class, a zero byte and a name, as recorded

	stackLock sync.RWMutex
	stacks    []string // frame ids as varints, leaf first
	stackIDs  map[string]uint32

	samples tally // with ids of this table in place of pool keys
	present source
}

const noFrame = -1

func newStackTable() *stackTable {
	return &stackTable{frameIDs: map[frame]uint32{}, methodIDs: map[string]uint32{}, stackIDs: map[string]uint32{}}
}

// frameID needs frameLock.
func (t *stackTable) frameID(f frame) uint32 {
	id, ok := t.frameIDs[f]
	if !ok {
		id = uint32(len(t.frames))
		t.frames, t.frameIDs[f] = append(t.frames, f), id
	}
	return id
}

func (t *stackTable) labelID(label string) int64 {
	if label == "" {
		return noFrame
	}
	t.frameLock.Lock()
	defer t.frameLock.Unlock()
	return int64(t.frameID(frame{name: label}))
}

func (t *stackTable) methodID(recorded []byte) uint32 {
	t.frameLock.Lock()
	defer t.frameLock.Unlock()
	id, ok := t.methodIDs[string(recorded)]
	if !ok {
		class, name, _ := bytes.Cut(recorded[1:], []byte{0})
		id = t.frameID(nameFrame(string(class), string(name), frameKind(recorded[0])))
		t.methodIDs[string(recorded)] = id
	}
	return id
}

func (t *stackTable) stackID(encoded []byte) uint32 {
	t.stackLock.RLock()
	id, ok := t.stackIDs[string(encoded)]
	t.stackLock.RUnlock()
	if ok {
		return id
	}
	t.stackLock.Lock()
	defer t.stackLock.Unlock()
	if id, ok = t.stackIDs[string(encoded)]; !ok {
		id = uint32(len(t.stacks))
		t.stacks = append(t.stacks, string(encoded))
		t.stackIDs[t.stacks[id]] = id
	}
	return id
}

// appendFrames appends the frame ids of a stack, leaf first.
func (t *stackTable) appendFrames(ids []uint32, stack int64) []uint32 {
	var id, shift uint32
	for _, b := range []byte(t.stacks[stack]) {
		if id |= uint32(b&0x7f) << shift; b >= 0x80 {
			shift += 7
		} else {
			ids, id, shift = append(ids, id), 0, 0
		}
	}
	return ids
}

// add takes what resolve gave, one chunk at a time.
func (t *stackTable) add(samples []tallyEntry) {
	// Growing by appends would leave several times the final size as garbage.
	t.samples.entries = slices.Grow(t.samples.entries, max(0, len(samples)-len(t.samples.entries)))
	for _, e := range samples {
		t.present |= e.source
		t.samples.add(e.sampleKey, e.amount)
	}
}
