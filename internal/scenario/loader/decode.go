package loader

import (
	"reflect"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// defaultOrigin marks values that come from a default tag.
var defaultOrigin = tree.Origin{File: "default", Shipped: true}

// decode fills v from n, reporting what it cannot read. F describes the setting that v is, or is inside.
func (l *loader) decode(n *tree.Node, v reflect.Value, path string, f field) {
	if n.At != defaultOrigin {
		l.origins[path] = n.At
	}
	switch t := v.Type(); {
	case l.tooManyMistakes():
	case n.Kind == tree.Null:
		l.unreadable(n.At, path, "is empty")
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		l.decode(n, v.Elem(), path, f)
	case t == rateType:
		l.decodeRate(n, v.Addr().Interface().(*scenario.Rate), path)
	case t == partType && n.Kind == tree.Scalar:
		l.decodeSection(tree.NewMap(n.At).Set("size", n), v, path)
	case t == processingType && n.Kind == tree.Scalar:
		l.decodeSection(tree.NewMap(n.At).Set("time", n), v, path)
	case t == keysType && n.Kind == tree.Scalar:
		l.unreadable(n.At, path, "takes even, {zipf: 1.1} or {hot: 1%%, share: 50%%}; the number of keys is workload.devices")
	case isSection(t):
		if l.expect(n, tree.Map, path, l.describeSection(t)) {
			l.decodeSection(n, v, path)
		}
		if t == fileType {
			l.readFile(v.Addr().Interface().(*scenario.File), path)
		}
	case t.Kind() == reflect.Map:
		l.decodeMap(n, v, path, f)
	case t.Kind() == reflect.Slice:
		l.decodeList(n, v, path, f)
	default:
		if value, ok := l.scalar(n, path); ok {
			l.decodeScalar(value, n.At, v, path, f)
		}
	}
}

func (l *loader) describeSection(t reflect.Type) string {
	if keys := l.keysOf(t); len(keys) > 0 {
		return "a mapping with keys such as " + keys[0] + ", or {}"
	}
	return "{}"
}

func (l *loader) expect(n *tree.Node, kind tree.Kind, path, want string) bool {
	if n.Kind != kind {
		l.unreadable(n.At, path, "takes %s, not %s", want, n.Kind)
	}
	return n.Kind == kind
}

// scalar is n's text, with its variables looked up.
func (l *loader) scalar(n *tree.Node, path string) (template, bool) {
	if !l.expect(n, tree.Scalar, path, `a single value (in quotes, if it has ": " or starts with [ or {)`) {
		return nil, false
	}
	value, err := l.expand(n.Text)
	if err != nil {
		l.unreadable(n.At, path, "%v", err)
	}
	return value, err == nil
}

func (l *loader) decodeSection(n *tree.Node, v reflect.Value, path string) {
	for _, f := range l.fieldsOf(v.Type()) {
		if !f.driver && !f.action {
			l.decodeField(n, v.FieldByIndex(f.index), path, f)
		}
	}
	if fault, ok := v.Addr().Interface().(*scenario.Fault); ok {
		l.decodeAction(n, fault, path)
	}
}

// decodeField fills v with the setting f of a section, or with its default.
func (l *loader) decodeField(section *tree.Node, v reflect.Value, path string, f field) {
	n := section.Get(f.key)
	switch {
	case n != nil:
	case l.omb && f.ombDefault != "":
		n = tree.NewScalar(f.ombDefault, defaultOrigin)
	case f.def != "":
		n = defaultNode(f)
	case isSection(f.typ):
		n = tree.NewMap(defaultOrigin)
	default:
		return
	}
	l.decode(n, v, childPath(path, f.key), f)
}

func defaultNode(f field) *tree.Node {
	if f.typ.Kind() == reflect.Slice || f.typ.Kind() == reflect.Map {
		if n, _ := tree.Parse([]byte(f.def), defaultOrigin); n != nil {
			return n
		}
	}
	return tree.NewScalar(f.def, defaultOrigin)
}

func (l *loader) decodeMap(n *tree.Node, v reflect.Value, path string, f field) {
	if !l.expect(n, tree.Map, path, "a mapping of name: value") {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, key := range n.Keys {
		element := reflect.New(v.Type().Elem()).Elem()
		l.decode(n.Get(key), element, childPath(path, key), f)
		isKey := strings.HasSuffix(path, ".http.headers") && secret.InRequest(key, element.String())
		if element.Kind() == reflect.String && (secret.Named(key) || isKey) && !secret.Switch(element.String()) {
			l.markSecret(childPath(path, key))
		}
		if element.Kind() != reflect.Pointer || !element.IsNil() {
			v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), element)
		}
	}
}

func (l *loader) decodeList(n *tree.Node, v reflect.Value, path string, f field) {
	if f.isCommand() && n.Kind == tree.Scalar {
		l.decodeCommandLine(n, v, path, f)
	} else {
		items := itemsOf(n)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			l.decode(item, v.Index(i), itemPath(path, i), f)
		}
	}
	for i := 1; f.isCommand() && i < v.Len(); i++ {
		flag, value := v.Index(i-1).String(), v.Index(i).String()
		if strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") && secret.Named(flag) &&
			!secret.Switch(value) && !strings.HasPrefix(value, "--") {
			l.markSecret(itemPath(path, i))
		} else if secret.IsLogin(flag, value) {
			l.markSecret(itemPath(path, i))
			_, password, _ := strings.Cut(value, ":")
			l.secrets.add(password, "")
		}
	}
}

func (l *loader) decodeCommandLine(n *tree.Node, v reflect.Value, path string, f field) {
	line, ok := l.scalar(n, path)
	if !ok {
		return
	}
	words, err := splitWords(line)
	if err != nil {
		l.unreadable(n.At, path, "%v", err)
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(words), len(words)))
	for i, word := range words {
		l.decodeScalar(word, n.At, v.Index(i), itemPath(path, i), f)
	}
}
