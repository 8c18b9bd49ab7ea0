// Package flame turns profiles into collapsed stacks, tables of top functions
// and flame graph pages. It takes any pprof profile, from Go or from JFR.
package flame

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/render/termtext"
)

// ClassPrefix starts a leaf frame that names what was allocated or locked. It
// is drawn, but its cost stays the self cost of the function that it follows.
const ClassPrefix = "[class "

// frameBytes is the size of a frame in a path.
const frameBytes = 4

// A stack is one distinct path and its value in each profile.
type stack struct {
	// path holds indexes of names, root first and big-endian, so that comparing
	// paths as bytes sorts them by name.
	path    []byte
	values  [2]int64 // of the profile, and of the base that it is compared with
	squares float64  // see Cost; of both profiles together
	sample  int32    // its index in the profile, until equal stacks are merged
	thread  int32    // the index of its thread's name, once that is split off the path
}

func (s *stack) depth() int      { return len(s.path) / frameBytes }
func (s *stack) frame(i int) int { return int(binary.BigEndian.Uint32(s.path[i*frameBytes:])) }

// A stackSet is one or two profiles reduced to names and one kind of value.
type stackSet struct {
	names     []string // sorted
	stacks    []stack  // sorted and distinct
	valueType profile.ValueType
}

// valueIndex finds a sample type; "" means the profile's default.
func valueIndex(p *profile.Profile, name string) (int, error) {
	if p == nil || len(p.SampleType) == 0 {
		return 0, errors.New("the profile has no sample types")
	}
	var known []string
	for _, t := range p.SampleType {
		known = append(known, t.Type)
	}
	if i := slices.Index(known, cmp.Or(name, p.DefaultSampleType)); i >= 0 {
		return i, nil
	}
	if name == "" {
		return len(known) - 1, nil
	}
	return 0, fmt.Errorf("the profile has no %q values; it has %s", name, termtext.Line(strings.Join(known, ", ")))
}

// SampleType checks that a profile has a kind of value, and gives its default for "".
func SampleType(p *profile.Profile, name string) (string, error) {
	i, err := valueIndex(p, name)
	if err != nil {
		return "", err
	}
	return p.SampleType[i].Type, nil
}

// newStackSet takes a profile, and optionally the base to compare it with.
func newStackSet(sampleType string, profiles ...*profile.Profile) (*stackSet, error) {
	set, err := readStacks(sampleType, profiles...)
	if err == nil {
		set.mergeEqual()
	}
	return set, err
}

// readStacks gives a stack for each sample, neither sorted nor merged.
func readStacks(sampleType string, profiles ...*profile.Profile) (*stackSet, error) {
	set, ranks := &stackSet{}, map[string]uint32{}
	indexes := make([]int, len(profiles))
	for side, p := range profiles {
		i, err := valueIndex(p, cmp.Or(set.valueType.Type, sampleType))
		if err != nil {
			return nil, err
		}
		if side > 0 && p.SampleType[i].Unit != set.valueType.Unit {
			return nil, fmt.Errorf("the profiles cannot be compared: one is in %s, the other in %s", set.valueType.Unit, p.SampleType[i].Unit)
		}
		indexes[side], set.valueType = i, *p.SampleType[i]
		for _, location := range p.Location {
			for _, name := range locationNames(location) {
				ranks[name] = 0
			}
		}
	}
	set.names = slices.Sorted(maps.Keys(ranks))
	for rank, name := range set.names {
		ranks[name] = uint32(rank)
	}
	for side, p := range profiles {
		if err := set.add(p, side, indexes[side], ranks); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// locationNames gives a location's function and those inlined into it, callers first.
func locationNames(location *profile.Location) (names []string) {
	for _, line := range slices.Backward(location.Line) {
		if line.Function != nil && line.Function.Name != "" {
			names = append(names, line.Function.Name)
		}
	}
	switch {
	case len(names) > 0:
		return names
	case location.Mapping != nil && location.Mapping.File != "":
		return []string{"[" + path.Base(location.Mapping.File) + "]"}
	}
	return []string{"[unknown]"}
}

// maxFrames bounds what inlining can multiply a small file into.
const maxFrames = 1 << 28

func (s *stackSet) add(p *profile.Profile, side, index int, ranks map[string]uint32) error {
	encoded := make([][]byte, len(p.Location))
	positions := make(map[*profile.Location]int, len(p.Location))
	for i, location := range p.Location {
		positions[location] = i
		for _, name := range locationNames(location) {
			encoded[i] = binary.BigEndian.AppendUint32(encoded[i], ranks[name])
		}
	}
	s.stacks = slices.Grow(s.stacks, len(p.Sample))
	var scratch []byte
	frames := 0
	for n, sample := range p.Sample {
		if index >= len(sample.Value) || sample.Value[index] <= 0 || len(sample.Location) == 0 {
			continue
		}
		scratch = scratch[:0]
		for _, location := range slices.Backward(sample.Location) {
			i := int(location.ID - 1) // most writers number locations in order
			if i < 0 || i >= len(p.Location) || p.Location[i] != location {
				var listed bool
				if i, listed = positions[location]; !listed {
					return errors.New("the profile has a sample whose location it does not list")
				}
			}
			if e := encoded[i]; len(e) == frameBytes {
				scratch = append(scratch, e[0], e[1], e[2], e[3])
			} else {
				scratch = append(scratch, e...)
			}
			if frames += len(encoded[i]) / frameBytes; frames > maxFrames {
				return fmt.Errorf("the profile's stacks have more than %d frames in all", maxFrames)
			}
		}
		one := stack{path: bytes.Clone(scratch), squares: squares(p, sample, index), sample: int32(n), thread: noThread}
		one.values[side] = sample.Value[index]
		s.stacks = append(s.stacks, one)
	}
	return nil
}

func (s *stackSet) mergeEqual() {
	slices.SortFunc(s.stacks, func(a, b stack) int { return bytes.Compare(a.path, b.path) })
	merged := s.stacks[:0]
	for _, next := range s.stacks {
		if last := len(merged) - 1; last >= 0 && bytes.Equal(merged[last].path, next.path) {
			merged[last].values[0] += next.values[0]
			merged[last].values[1] += next.values[1]
			merged[last].squares += next.squares
		} else {
			merged = append(merged, next)
		}
	}
	s.stacks = merged
}

// WriteCollapsed writes one sorted line for each stack: its frames from the
// root on, joined by semicolons, then a space and its value.
func WriteCollapsed(w io.Writer, p *profile.Profile, sampleType string) error {
	set, err := newStackSet(sampleType, p)
	if err != nil {
		return err
	}
	for i, name := range set.names {
		set.names[i] = strings.ReplaceAll(termtext.Line(name), ";", ":") + ";"
	}
	out := bufio.NewWriterSize(w, 256<<10)
	// Neighbours share most of their frames, so the last line's start is reused.
	var line []byte
	var previous stack
	ends := []int{0}
	for _, s := range set.stacks {
		shared := sharedDepth(&previous, &s)
		line, ends = line[:ends[shared]], ends[:shared+1]
		for i := shared; i < s.depth(); i++ {
			line = append(line, set.names[s.frame(i)]...)
			ends = append(ends, len(line))
		}
		_, _ = out.Write(line[:len(line)-1])
		if _, err := out.Write(append(strconv.AppendInt(append(out.AvailableBuffer(), ' '), s.values[0], 10), '\n')); err != nil {
			return err
		}
		previous = s
	}
	return out.Flush()
}

func sharedDepth(a, b *stack) int {
	depth := 0
	for depth < a.depth() && depth < b.depth() && a.frame(depth) == b.frame(depth) {
		depth++
	}
	return depth
}
