package flame

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const noThread = -1

// tree is a call tree for the script. Its nodes come in depth-first order, as parallel arrays.
// A stack is a node and a thread, so that threads do not multiply the tree.
type tree struct {
	Names []string `json:"names"`
	Name  []int32  `json:"name"`
	Up    []int32  `json:"up"` // levels to climb from the node before to reach the parent

	Leaf   []int32 `json:"leaf"`             // by stack: nodes from that of the stack before
	Thread []int32 `json:"thread,omitempty"` // by stack: an index of Names, or noThread
}

func byPathAndThread(a, b stack) int {
	return cmp.Or(bytes.Compare(a.path, b.path), cmp.Compare(a.thread, b.thread))
}

// splitThreads takes each root frame that names a thread off its path, and sorts the stacks.
func (s *stackSet) splitThreads() {
	for i := range s.stacks {
		if one := &s.stacks[i]; one.depth() > 1 && strings.HasPrefix(s.names[one.frame(0)], "[") {
			one.thread, one.path = int32(one.frame(0)), one.path[frameBytes:]
		}
	}
	slices.SortFunc(s.stacks, byPathAndThread)
}

// newTree takes stacks that are sorted by path.
func newTree(names []string, stacks []stack) tree {
	t := tree{Names: append([]string{}, names...), Name: []int32{}, Up: []int32{}, Leaf: make([]int32, len(stacks))}
	var previous stack
	for n, s := range stacks {
		// Sorting puts a stack before its extensions, so each ends at the last node.
		shared := sharedDepth(&previous, &s)
		up := previous.depth() - shared
		for i := shared; i < s.depth(); i++ {
			t.Name, t.Up, up = append(t.Name, int32(s.frame(i))), append(t.Up, int32(up)), 0
		}
		t.Leaf[n], previous = int32(s.depth()-shared), s
	}
	if slices.ContainsFunc(stacks, func(s stack) bool { return s.thread != noThread }) {
		for _, s := range stacks {
			t.Thread = append(t.Thread, s.thread)
		}
	}
	return t
}
