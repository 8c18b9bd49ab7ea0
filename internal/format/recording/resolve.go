package recording

import (
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/format/jfrfile/keymap"
)

// resolve turns the pool keys of a chunk's samples into ids of the table.
// Samples with no stack are dropped.
func (t *stackTable) resolve(s *chunkSamples) []tallyEntry {
	r := resolver{table: t, chunk: s.chunk}
	var stacks keymap.Map
	threads, classes := map[int64]int64{}, map[int64]int64{}
	label := func(known map[int64]int64, field *jfrfile.Field, key int64, name func(jfrfile.Value) string) int64 {
		if field == nil {
			return noFrame
		}
		id, ok := known[key]
		if !ok {
			id = t.labelID(name(s.chunk.Constant(field, uint64(key))))
			known[key] = id
		}
		return id
	}
	resolved := s.tally.entries[:0]
	for _, e := range s.tally.entries {
		reader := s.readers[e.typeIndex]
		stack, ok := stacks.Get(uint64(e.stack))
		if !ok {
			if stack, ok = r.stack(reader.stackField, uint64(e.stack)); !ok {
				continue
			}
			stacks.Put(uint64(e.stack), stack)
		}
		if reader.value == "duration" {
			e.value = s.chunk.Timespan(e.value)
		}
		if reader.class == "parkedClass" && !isLock(s.chunk.Constant(reader.classOf, uint64(e.class)).Get("name").Text()) {
			continue
		}
		resolved = append(resolved, tallyEntry{sampleKey{
			stack: int64(stack), source: e.source,
			thread: label(threads, reader.thread, e.thread, threadLabel),
			class:  label(classes, reader.classOf, e.class, classLabel),
		}, e.amount})
	}
	for i := range s.lanes {
		resolved = t.resolveLane(resolved, s, i)
	}
	return resolved
}

// isLock tells by the class that a thread parked on whether it waited for a lock. Idle workers park too:
// on conditions, which the JDK records, and on semaphores, which async-profiler's lock option records as well.
func isLock(class string) bool {
	return (strings.Contains(class, "Lock") || strings.Contains(class, "Mutex")) && !strings.Contains(class, "Condition")
}

// resolveLane shares a lane's stacks out among the cores: a chunk with that
// many stacks may be the only one that the memory budget admits.
func (t *stackTable) resolveLane(resolved []tallyEntry, s *chunkSamples, index int) []tallyEntry {
	l, first := &s.lanes[index], len(resolved)
	resolved = slices.Grow(resolved, l.distinct())
	for key, count := range l.counts {
		if count != 0 {
			resolved = append(resolved, tallyEntry{sampleKey{int64(key), noFrame, noFrame, 1 << index, 0}, amount{samples: count}})
		}
	}
	added := resolved[first:]
	var group sync.WaitGroup
	for part := range slices.Chunk(added, max(fewStacks, len(added)/min(runtime.GOMAXPROCS(0), 4)+1)) {
		group.Go(func() {
			r := resolver{table: t, chunk: s.chunk}
			for i := range part {
				stack, ok := r.stack(s.readers[l.typeIndex].stackField, uint64(part[i].stack))
				if part[i].stack = int64(stack); !ok {
					part[i].stack = noFrame
				}
			}
		})
	}
	group.Wait()
	return resolved[:first+len(slices.DeleteFunc(added, func(e tallyEntry) bool { return e.stack == noFrame }))]
}

// A resolver reads each method of a chunk once.
type resolver struct {
	table   *stackTable
	chunk   *jfrfile.Chunk
	methods [frameKinds]keymap.Map
	kinds   [256]frameKind // by the key of a frame type

	// The fields that lead from a frame to its names.
	method, class, className, name, descriptor *jfrfile.Field
	methodPlan, classPlan                      *jfrfile.Plan

	frames            []jfrfile.Frame
	encoded, recorded []byte
}

func (r *resolver) stack(field *jfrfile.Field, key uint64) (id uint32, ok bool) {
	array := r.chunk.Constant(field, key).Get("frames")
	if r.frames = array.AppendFrames(r.frames[:0]); len(r.frames) == 0 {
		return 0, false
	}
	if r.methodPlan == nil {
		r.prepare(array.Type())
	}
	encoded := r.encoded[:0]
	for _, f := range r.frames {
		kind := r.kinds[uint8(f.Type)] % frameKinds
		id, ok := r.methods[kind].Get(f.Method)
		if !ok {
			id = r.frame(f.Method, kind)
			r.methods[kind].Put(f.Method, id)
		}
		encoded = binary.AppendUvarint(encoded, uint64(id))
	}
	r.encoded = encoded
	return r.table.stackID(encoded), true
}

func (r *resolver) prepare(stackFrame *jfrfile.Type) {
	typeOf := func(f *jfrfile.Field) *jfrfile.Type {
		if f == nil {
			return &jfrfile.Type{}
		}
		return f.Type
	}
	r.method = stackFrame.Field("method")
	method := typeOf(r.method)
	r.class, r.name, r.descriptor = method.Field("type"), method.Field("name"), method.Field("descriptor")
	r.className = typeOf(r.class).Field("name")
	r.methodPlan, r.classPlan = method.Plan("type", "name", "descriptor"), typeOf(r.class).Plan("name")
	r.chunk.Constants(stackFrame.Field("type"), func(key uint64, frameType jfrfile.Value) {
		r.kinds[uint8(key)] = frameKindsByName[frameType.Text()]
	})
	for kind := range r.methods {
		r.methods[kind].Expect(r.chunk.PoolSize(r.method))
	}
}

func (r *resolver) frame(key uint64, kind frameKind) uint32 {
	var method, class jfrfile.Row
	r.chunk.Keys(r.method, key, r.methodPlan, &method)
	r.chunk.Keys(r.class, uint64(method[0]), r.classPlan, &class)
	if kind == eitherFrame {
		if kind = nativeFrame; isJavaSignature(r.chunk.AppendText(r.recorded[:0], r.descriptor, uint64(method[2]), maxName)) {
			kind = javaFrame
		}
	}
	r.recorded = r.chunk.AppendText(append(r.recorded[:0], byte(kind)), r.className, uint64(class[0]), maxName)
	r.recorded = r.chunk.AppendText(append(r.recorded, 0), r.name, uint64(method[1]), maxName)
	return r.table.methodID(r.recorded)
}
