// Package tree holds YAML as plain nodes that remember where they were written, and merges them.
package tree

import (
	"fmt"
	"slices"
)

// Kind is the shape of a node.
type Kind int

// The kinds. A scalar keeps its text; the setting decides what that means.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// Origin is where a value was written.
type Origin struct {
	File    string // as shown to people: a path, a flag or a variable
	Flag    string // the path that a --set flag names; empty elsewhere
	Line    int    // 0 outside files
	Dir     string // what relative paths start from
	Shipped bool   // Dir is inside the binary
	Layer   int    // later layers have higher numbers
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Node is one value. Reading methods accept a nil node, which is an absent value.
type Node struct {
	Kind   Kind
	Text   string
	Items  []*Node
	Keys   []string // in the order written
	At     Origin
	fields map[string]*Node
}

// NewScalar makes a scalar.
func NewScalar(text string, at Origin) *Node { return &Node{Kind: Scalar, Text: text, At: at} }

// NewMap makes an empty mapping.
func NewMap(at Origin) *Node { return &Node{Kind: Map, At: at} }

// Get follows keys down through mappings.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = n.fields[key]
	}
	return n
}

// Has reports whether key holds something other than null.
func (n *Node) Has(key string) bool {
	value := n.Get(key)
	return value != nil && value.Kind != Null
}

// Names returns a copy of the keys.
func (n *Node) Names() []string {
	if n == nil {
		return nil
	}
	return slices.Clone(n.Keys)
}

// Set puts value under key, and returns n.
func (n *Node) Set(key string, value *Node) *Node {
	if n.fields == nil {
		n.fields = map[string]*Node{}
	}
	if n.fields[key] == nil {
		n.Keys = append(n.Keys, key)
	}
	n.fields[key] = value
	return n
}

// Take removes key and returns what it held.
func (n *Node) Take(key string) *Node {
	value := n.Get(key)
	if value != nil {
		delete(n.fields, key)
		n.Keys = slices.DeleteFunc(n.Keys, func(k string) bool { return k == key })
	}
	return value
}

// Merge lays over on base: mappings merge, lists and scalars replace, and null
// deletes. It may change base, and shares nothing with over.
func Merge(base, over *Node) *Node {
	switch over.Kind {
	case Null:
		return nil
	case Map:
		if base == nil || base.Kind != Map {
			base = NewMap(over.At)
		}
		for _, key := range over.Keys {
			if merged := Merge(base.Get(key), over.Get(key)); merged != nil {
				base.Set(key, merged)
			} else {
				base.Take(key)
			}
		}
		return base
	}
	copied := &Node{Kind: over.Kind, Text: over.Text, At: over.At}
	for _, item := range over.Items {
		if item.Kind == Null {
			copied.Items = append(copied.Items, &Node{At: item.At})
		} else {
			copied.Items = append(copied.Items, Merge(nil, item))
		}
	}
	return copied
}
