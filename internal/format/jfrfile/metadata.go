package jfrfile

import (
	"errors"
	"strconv"
	"strings"
)

type kind uint8

const (
	kindStruct kind = iota
	kindBoolean
	kindByte
	kindChar
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
)

var kinds = map[string]kind{
	"boolean": kindBoolean, "byte": kindByte, "char": kindChar, "short": kindShort, "int": kindInt,
	"long": kindLong, "float": kindFloat, "double": kindDouble, "java.lang.String": kindString,
}

// A Type is an event type or a value type. It holds only inside its chunk.
type Type struct {
	Name    string
	Fields  []Field
	Index   int // the position in Chunk.Types
	IsEvent bool

	id      uint64
	kind    kind
	simple  bool // a wrapper that stands for its only field
	varints int  // when the type is nothing but varints, how many
}

// A Field is one member of a Type.
type Field struct {
	Name   string
	Type   *Type
	Array  bool
	Pooled bool // stored as a key into the constant pool of Type

	unsigned bool
	timeUnit string // of a Timespan or Timestamp annotation
}

// ModernName is Name with the prefix that JDK 9 and 10 used brought up to date.
func (t *Type) ModernName() string { return strings.TrimPrefix(t.Name, "com.oracle.") }

// Field finds a field by name, or gives nil.
func (t *Type) Field(name string) *Field {
	for i := range t.Fields {
		if t.Fields[i].Name == name {
			return &t.Fields[i]
		}
	}
	return nil
}

func (f *Field) isVarint() bool {
	return !f.Array && (f.Pooled || f.Type.kind >= kindChar && f.Type.kind <= kindLong)
}

// metadata is a chunk's table of types. It never changes, so chunks share it.
type metadata struct {
	types  []*Type
	byID   map[uint64]*Type
	events []*Type // event types by id, for the ids below denseIDs
	body   []byte  // as stored, from the string table on
}

const (
	denseIDs    = 1 << 16
	maxElements = 1 << 20
	maxFields   = 1 << 12
)

type element struct {
	name       string
	attributes []string // names and values in turn
	children   []element
}

func (e *element) get(name string) string {
	for i := 0; i+1 < len(e.attributes); i += 2 {
		if e.attributes[i] == name {
			return e.attributes[i+1]
		}
	}
	return ""
}

func (e *element) id(name string) uint64 {
	id, _ := strconv.ParseInt(e.get(name), 10, 64)
	return uint64(id)
}

type metadataParser struct {
	cursor
	strings []string
	items   int
}

// limited reads a count and charges it to the limit on the whole table.
func (p *metadataParser) limited() int {
	n := p.count()
	if p.items += n; p.items > maxElements {
		p.fail()
		return 0
	}
	return n
}

func (p *metadataParser) string() string {
	i := p.varint()
	if i >= uint64(len(p.strings)) {
		p.fail()
		return ""
	}
	return p.strings[i]
}

func (p *metadataParser) element(depth int) element {
	if depth > maxNesting {
		p.fail()
	}
	e := element{name: p.string()}
	for n := p.limited(); n > 0 && !p.bad; n-- {
		e.attributes = append(e.attributes, p.string(), p.string())
	}
	for n := p.limited(); n > 0 && !p.bad; n-- {
		e.children = append(e.children, p.element(depth+1))
	}
	return e
}

// parseMetadata reads a metadata event from its string table on.
func parseMetadata(body []byte) (*metadata, error) {
	p := metadataParser{cursor: cursor{b: body}}
	for n := p.limited(); n > 0 && !p.bad; n-- {
		p.strings = append(p.strings, p.text(p.byte()))
	}
	root := p.element(0)
	if p.bad {
		return nil, errors.New("its metadata is damaged")
	}
	m := &metadata{byID: map[uint64]*Type{}}
	var classes []element
	for _, section := range root.children {
		for _, class := range section.children {
			if section.name == "metadata" && class.name == "class" && len(class.children) <= maxFields {
				classes = append(classes, class)
				m.declare(&class)
			}
		}
	}
	if len(classes) == 0 {
		return nil, errors.New("its metadata declares no types")
	}
	for i, class := range classes {
		m.define(m.types[i], &class)
	}
	return m, nil
}

func (m *metadata) declare(class *element) {
	t := &Type{
		Name: class.get("name"), Index: len(m.types), id: class.id("id"),
		IsEvent: class.get("superType") == "jdk.jfr.Event", simple: class.get("simpleType") == "true",
	}
	if !t.IsEvent {
		t.kind = kinds[t.Name]
	}
	m.types = append(m.types, t)
	m.byID[t.id] = t
	if t.IsEvent && t.id > checkpointID && t.id < denseIDs {
		for uint64(len(m.events)) <= t.id {
			m.events = append(m.events, nil)
		}
		m.events[t.id] = t
	}
}

// undeclared is the type of a field whose class is missing. It has no fields,
// so decoding it fails and spoils only the events that use it.
var undeclared = &Type{Index: -1}

func (m *metadata) define(t *Type, class *element) {
	if t.kind != kindStruct {
		return
	}
	allVarints := true
	for _, e := range class.children {
		if e.name != "field" {
			continue
		}
		f := Field{
			Name: e.get("name"), Type: m.byID[e.id("class")],
			Array: e.id("dimension") > 0, Pooled: e.get("constantPool") == "true",
		}
		if f.Type == nil {
			f.Type = undeclared
		}
		for _, note := range e.children {
			m.annotate(&f, &note)
		}
		allVarints = allVarints && f.isVarint()
		t.Fields = append(t.Fields, f)
	}
	if allVarints {
		t.varints = len(t.Fields)
	}
	t.simple = t.simple && len(t.Fields) == 1
}

func (m *metadata) annotate(f *Field, note *element) {
	annotation := m.byID[note.id("class")]
	if annotation == nil {
		return
	}
	switch annotation.Name {
	case "jdk.jfr.Unsigned":
		f.unsigned = true
	case "jdk.jfr.Timespan", "jdk.jfr.Timestamp":
		f.timeUnit = note.get("value")
	}
}

// event finds an event type, or gives nil.
func (m *metadata) event(id uint64) *Type {
	if t := m.byID[id]; t != nil && t.IsEvent && id > checkpointID {
		return t
	}
	return nil
}
