package loader

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario/suggest"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

const setPrefix = "PERFRUN_SET_"

// override is one PERFRUN_SET_* variable or --set flag.
type override struct {
	*loader
	at        tree.Origin
	separator string // between the words of its path: _ in a variable, . in a flag
	value     string
}

func (l *loader) applyEnvironment(root *tree.Node) {
	for i, name := range slices.Sorted(maps.Keys(l.env)) {
		// CI systems pass an input that was left blank as an empty variable.
		if path, ok := strings.CutPrefix(name, setPrefix); ok && l.env[name] != "" {
			at := tree.Origin{File: name, Layer: min(environmentLayer+i, flagLayer-1)}
			override{l, at, "_", l.env[name]}.apply(root, strings.Split(path, "_"))
		}
	}
}

var listIndex = regexp.MustCompile(`\[(\d+)\]`)

func (l *loader) applyFlags(root *tree.Node, flags []string) {
	for i, flag := range flags {
		path, value, ok := strings.Cut(flag, "=")
		path = strings.TrimSpace(path)
		if !ok || path == "" {
			path, _, _ = strings.Cut(strings.ReplaceAll(path, " ", ":"), ":") // what follows may be a secret
		}
		at := tree.Origin{File: strings.TrimSpace("--set " + path), Flag: path, Layer: flagLayer + i}
		if !ok || path == "" {
			l.mistake(at, "write path=value, such as --set workload.rate=5000")
			continue
		}
		override{l, at, ".", value}.apply(root, strings.Split(listIndex.ReplaceAllString(path, ".$1"), "."))
	}
}

func (o override) apply(root *tree.Node, words []string) {
	if first := strings.ToLower(words[0]); first == "extends" || first == "provides" {
		o.mistake(o.at, "%s belongs in a file; to add a config, use --extends NAME", first)
	} else if layer := o.layer(root, scenarioType, "", words); layer != nil {
		o.shape(layer, scenarioType, "")
		tree.Merge(root, layer)
	}
}

// layer builds what a file would say to set the words under path. Current is what is there now.
func (o override) layer(current *tree.Node, t reflect.Type, path string, words []string) *tree.Node {
	t = indirect(t)
	for len(words) > 0 && words[0] == "" && o.separator == "_" { // A__B
		words = words[1:]
	}
	var key string
	var inner reflect.Type
	switch {
	case len(words) == 0:
		return o.parse(t)
	case t.Kind() == reflect.Slice:
		return o.listLayer(current, t.Elem(), path, words)
	case t.Kind() == reflect.Map:
		key, words = o.mapKey(current.Names(), indirect(t.Elem()), words)
		inner = t.Elem()
	case isSection(t):
		found, rest := o.match(o.keysOf(t), words)
		f, known := o.fieldNamed(t, found)
		if !known {
			o.unknownKey(o.at, t, path, o.attempted(o.keysOf(t), words))
			return nil
		}
		key, words, inner = found, rest, f.typ
		if line := current.Get(key); f.isCommand() && len(rest) > 0 && line != nil && line.Kind == tree.Scalar {
			current.Set(key, o.commandAsList(line))
		}
	default:
		o.mistake(o.at, "unknown key %q: %s is a single value; did you mean %q?", strings.Join(words, o.separator), path, path)
		return nil
	}
	value := o.layer(current.Get(key), inner, childPath(path, key), words)
	if value == nil {
		return nil
	}
	if value.Kind == tree.Null && current == nil {
		return value // deleting inside something absent must not create it
	}
	return tree.NewMap(o.at).Set(key, value)
}

// match finds the key that the words start with. In a variable, a key may be
// in any case and take several words: DRAIN_TIMEOUT, MY_SIDECAR.
func (o override) match(keys, words []string) (string, []string) {
	for n := min(len(words), 16); n > 0; n-- {
		typed := strings.Join(words[:n], o.separator)
		if slices.Contains(keys, typed) {
			return typed, words[n:]
		}
		for _, key := range keys {
			if o.separator == "_" && suggest.Squash(key) == suggest.Squash(typed) {
				return key, words[n:]
			}
		}
	}
	return "", words
}

// attempted is the start of words that was meant as one key.
func (o override) attempted(keys, words []string) string {
	if o.separator == "." {
		return words[0]
	}
	for n := min(len(words), 4); n > 1; n-- {
		typed := strings.Join(words[:n], "_")
		if near := suggest.Nearest(typed, keys); near != "" && suggest.EditDistance(suggest.Squash(typed), suggest.Squash(near)) <= 2 {
			return typed
		}
	}
	return words[0]
}

// mapKey takes a name of the user's own from the words. Variables and paths may hold the separator.
func (o override) mapKey(existing []string, element reflect.Type, words []string) (string, []string) {
	key, rest := o.match(existing, words)
	if key != "" && (len(rest) == 0 || isSection(element) && key[0] != '/') {
		return key, rest
	}
	end := len(words)
	switch {
	case !isSection(element):
	case strings.HasPrefix(words[0], "/"):
		if _, isField := o.fieldNamed(element, words[end-1]); isField {
			end--
		}
	case o.separator == "_":
		return strings.ToLower(words[0]), words[1:]
	default:
		end = 1
	}
	return strings.Join(words[:end], o.separator), words[end:]
}

// listLayer repeats the current list with one item changed, added at the end, or deleted.
func (o override) listLayer(current *tree.Node, element reflect.Type, path string, words []string) *tree.Node {
	list := &tree.Node{Kind: tree.List, At: o.at}
	if current != nil {
		list.Items = slices.Clone(itemsOf(current))
	}
	i, err := strconv.Atoi(words[0])
	if err != nil || i < 0 || i > len(list.Items) {
		o.mistake(o.at, "%s is a list of %d, so %q must be a position from 0 to %[2]d; or set the whole list as [a, b]", path, len(list.Items), words[0])
		return nil
	}
	if i == len(list.Items) {
		list.Items = append(list.Items, nil)
	}
	item := o.layer(list.Items[i], element, itemPath(path, i), words[1:])
	if item == nil {
		return nil
	}
	if list.Items[i] = tree.Merge(list.Items[i], item); list.Items[i] == nil {
		list.Items = slices.Delete(list.Items, i, i+1)
	}
	return list
}

// parse reads the value. Text stays as typed, since a shell has already removed its quotes.
func (o override) parse(t reflect.Type) *tree.Node {
	text := strings.TrimSpace(o.value)
	structured := t.Kind() != reflect.String && !strings.HasPrefix(text, "{{") &&
		(strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{"))
	switch {
	case text == "null":
		return &tree.Node{At: o.at}
	case !structured:
		return tree.NewScalar(o.value, o.at)
	}
	return o.findings.parse([]byte(text), o.at)
}
