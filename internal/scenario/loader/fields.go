package loader

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/scenario"
)

// field is a setting, as the tags of its struct field describe it.
type field struct {
	key, doc      string
	index         []int
	typ           reflect.Type
	enum          []string
	def, min, max string
	// driver marks the settings of one driver, which count only when it is chosen.
	driver bool
}

var (
	scenarioType  = reflect.TypeFor[scenario.Scenario]()
	workloadType  = reflect.TypeFor[scenario.Workload]()
	fileType      = reflect.TypeFor[scenario.File]()
	rateType      = reflect.TypeFor[scenario.Rate]()
	payloadType   = reflect.TypeFor[scenario.Payload]()
	partType      = reflect.TypeFor[scenario.PayloadSize]()
	thresholdType = reflect.TypeFor[scenario.Threshold]()
	jfcType       = reflect.TypeFor[scenario.JFRConfiguration]()
	secretType    = reflect.TypeFor[scenario.Secret]()
	sizeType      = reflect.TypeFor[scenario.Size]()
	durationType  = reflect.TypeFor[scenario.Duration]()

	fieldCache sync.Map // reflect.Type to []field
)

// fieldsOf lists the settings of a struct, in the order declared.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" || !f.IsExported() {
			continue
		}
		fields = append(fields, field{
			key: key, doc: f.Tag.Get("doc"), index: f.Index, typ: f.Type,
			enum: strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
			def:  f.Tag.Get("default"), min: f.Tag.Get("min"), max: f.Tag.Get("max"),
			driver: t == workloadType && slices.Contains(driverNames(), key),
		})
	}
	fieldCache.Store(t, fields)
	return fields
}

func driverNames() []string {
	driver, _ := workloadType.FieldByName("Driver")
	return strings.Split(driver.Tag.Get("enum"), ",")
}

func fieldNamed(t reflect.Type, key string) (field, bool) {
	for _, f := range fieldsOf(t) {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// isCommand reports whether the setting may be one string, split as a shell would.
func (f field) isCommand() bool {
	return f.key == "command" || f.key == "entrypoint" || f.key == "client"
}

// isSection reports whether t is written as a mapping with fixed keys.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != rateType && t != thresholdType && t != jfcType
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// eachSetting visits the settings under t, parents first. NAME stands for any key of a mapping.
func eachSetting(t reflect.Type, path string, visit func(path string, f field)) {
	switch t = indirect(t); {
	case t.Kind() == reflect.Map:
		eachSetting(t.Elem(), path+".NAME", visit)
	case t.Kind() == reflect.Slice:
		eachSetting(t.Elem(), path+"[]", visit)
	case isSection(t):
		for _, f := range fieldsOf(t) {
			visit(childPath(path, f.key), f)
			eachSetting(f.typ, childPath(path, f.key), visit)
		}
	}
}
