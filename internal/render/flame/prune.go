package flame

import (
	"encoding/binary"
	"slices"

	"github.com/perfrun/perfrun/internal/result"
)

// rareFrame ends a stack that was cut short, so that its caller is not taken to have done the work.
const rareFrame = "[rare stacks]"

// pruned cuts stacks short, where their paths weigh least, until about so many nodes are left.
// The stacks are sorted by path, and weights are by sample.
func (s *stackSet) pruned(weights []int64, nodes int) *stackSet {
	var parents, leaves, path []int32
	var previous stack
	for _, one := range s.stacks {
		for path = path[:sharedDepth(&previous, &one)]; len(path) < one.depth(); {
			parent := int32(-1)
			if len(path) > 0 {
				parent = path[len(path)-1]
			}
			path, parents = append(path, int32(len(parents))), append(parents, parent)
		}
		leaves, previous = append(leaves, path[len(path)-1]), one
	}
	out := &stackSet{names: append(slices.Clone(s.names), rareFrame), stacks: slices.Clone(s.stacks)}
	if len(parents) <= nodes {
		return out
	}
	totals := make([]int64, len(parents))
	for i, one := range s.stacks {
		totals[leaves[i]] += weights[one.sample]
	}
	for node, parent := range slices.Backward(parents) {
		if parent >= 0 {
			totals[parent] += totals[node]
		}
	}
	rare := slices.Sorted(slices.Values(totals))[len(totals)-nodes-1]
	for i := range out.stacks {
		one := &out.stacks[i]
		depth := one.depth()
		for node := leaves[i]; node >= 0 && totals[node] <= rare; node = parents[node] {
			depth--
		}
		if end := depth * frameBytes; depth < one.depth() {
			one.path = binary.BigEndian.AppendUint32(one.path[:end:end], uint32(len(s.names)))
		}
	}
	return out
}

// poolThreads puts each thread's pool in its place.
func (s *stackSet) poolThreads() {
	pools, ofThread := map[string]int32{}, map[int32]int32{noThread: noThread}
	for i := range s.stacks {
		thread := s.stacks[i].thread
		if _, ok := ofThread[thread]; !ok {
			label := s.names[thread]
			name := "[" + result.PoolOf(label[1:max(1, len(label)-1)]) + "]"
			if _, ok := pools[name]; !ok {
				pools[name], s.names = int32(len(s.names)), append(s.names, name)
			}
			ofThread[thread] = pools[name]
		}
		s.stacks[i].thread = ofThread[thread]
	}
}

// dropUnusedNames empties them, so that the others keep their indexes.
func (t *tree) dropUnusedNames() {
	used := make([]string, len(t.Names))
	for _, name := range slices.Concat(t.Name, t.Thread) {
		if name != noThread {
			used[name] = t.Names[name]
		}
	}
	t.Names = used
}
