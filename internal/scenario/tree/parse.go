package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"gopkg.in/yaml.v3"
)

// The limits of one file. All but MaxBytes count after aliases are expanded.
const (
	MaxBytes  = 4 << 20
	maxValues = 100_000
	maxText   = 16 << 20
	maxKeys   = 5000
	maxDepth  = 32
)

// Mistake is something wrong with the input.
type Mistake struct {
	At   Origin
	Text string
}

// Parse reads one YAML document, and expands its aliases and merge keys. The
// node is nil when the mistakes leave nothing to go on with. With a Line of 0
// in at, as for a flag's value, no node gets a line.
func Parse(data []byte, at Origin) (*Node, []Mistake) {
	p := &parser{origin: at}
	if len(data) > MaxBytes {
		p.fail(1, "larger than %d MiB; put large content in a file of its own and name it with from", MaxBytes>>20)
		return nil, p.mistakes
	}
	data, line, problem := toUTF8(data)
	if problem != "" {
		p.fail(line, "%s", problem)
		return nil, p.mistakes
	}
	var root *Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			line, text := explainSyntax(data, err)
			p.fail(line, "%s", text)
			return nil, p.mistakes
		}
		node := p.convert(document.Content[0], 0)
		switch {
		case p.overflow:
			return nil, p.mistakes
		case node.Kind == Null:
		case root != nil:
			p.fail(document.Line, "a second YAML document starts here; keep one a file, and join files with extends")
			return root, p.mistakes
		default:
			root = node
		}
	}
	if root == nil {
		root = &Node{At: p.at(1)}
	}
	return root, p.mistakes
}

type parser struct {
	origin       Origin
	values, text int
	overflow     bool
	mistakes     []Mistake
}

func (p *parser) at(line int) Origin {
	at := p.origin
	if at.Line > 0 {
		at.Line = max(line, 1)
	}
	return at
}

func (p *parser) fail(line int, format string, args ...any) {
	p.mistakes = append(p.mistakes, Mistake{p.at(line), fmt.Sprintf(format, args...)})
}

func (p *parser) convert(y *yaml.Node, depth int) *Node {
	n := &Node{At: p.at(y.Line)}
	p.values++
	p.text += len(y.Value)
	switch {
	case p.overflow:
	case depth > maxDepth:
		p.overflow = true
		p.fail(y.Line, "nested more than %d deep; does an anchor contain itself?", maxDepth)
	case p.values > maxValues || p.text > maxText:
		p.overflow = true
		p.fail(y.Line, "more than %d values or %d MiB once aliases are expanded", maxValues, maxText>>20)
	case y.Kind == yaml.MappingNode && len(y.Content) > 2*maxKeys:
		p.overflow = true
		p.fail(y.Line, "a mapping has more than %d keys", maxKeys)
	case y.Kind == yaml.AliasNode:
		return p.convert(y.Alias, depth+1)
	case y.Kind == yaml.MappingNode:
		n.Kind = Map
		p.fill(n, y, depth)
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Items = append(n.Items, p.convert(item, depth+1))
		}
	case len(y.Tag) > 1 && y.Tag[0] == '!' && y.Tag[1] != '!':
		p.fail(y.Line, "a value that starts with ! is a YAML tag, which perfrun does not read; put it in quotes")
	case y.ShortTag() != "!!null":
		n.Kind, n.Text = Scalar, y.Value
	}
	return n
}

func (p *parser) fill(n *Node, y *yaml.Node, depth int) {
	var inherited []*Node
	for i := 0; i+1 < len(y.Content) && !p.overflow; i += 2 {
		key, value := y.Content[i], p.convert(y.Content[i+1], depth+1)
		value.At = p.at(key.Line)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			p.fail(key.Line, `a key must be plain text; a value that starts with {{ needs quotes, as in "{{host}}"`)
			n.Kind = Null
			return
		case key.ShortTag() == "!!merge" && value.Kind == List:
			inherited = append(inherited, value.Items...)
		case key.ShortTag() == "!!merge":
			inherited = append(inherited, value)
		case n.Get(key.Value) != nil:
			p.fail(key.Line, "%q is already set at %s; keep one", key.Value, n.Get(key.Value).At)
		default:
			n.Set(key.Value, value)
		}
	}
	for _, from := range inherited {
		if from.Kind != Map && !p.overflow {
			p.fail(from.At.Line, "<< takes a mapping or a list of mappings, not %s", from.Kind)
		}
		for _, key := range from.Keys {
			if n.Get(key) == nil {
				n.Set(key, from.Get(key))
			}
		}
	}
}
