package scenario

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Settings are one driver's settings as a JSON object. Only the driver knows
// their type, so a result opens even if this build does not have its driver.
// Copies of a Workload share the map, which is therefore never changed in place.
type Settings map[string]any

// The keys by which a driver chooses one of several producers, or whole clients. That is a change
// in perfrun and not in the system, so runs that differ in it are not compared.
const (
	ProducerSetting = "producer"
	ClientSetting   = "client"
)

// SettingsOf converts a value of a driver's settings type.
func SettingsOf(typed any) Settings {
	var s Settings
	data, _ := json.Marshal(typed) // every type that the loader can fill has a JSON form
	_ = json.Unmarshal(data, &s)
	return s
}

// Decode fills the value of a driver's settings type that typed points to.
func (s Settings) Decode(typed any) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, typed)
}

// UnmarshalJSON keeps numbers as they are written, since a float64 cannot hold every size.
func (s *Settings) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(s))
}

// workloadFields is a Workload without its JSON methods.
type workloadFields Workload

// MarshalJSON puts the settings under the driver's name.
func (w Workload) MarshalJSON() ([]byte, error) {
	return withSettings(workloadFields(w), w.Driver, w.Settings)
}

// UnmarshalJSON takes the settings from under the driver's name.
func (w *Workload) UnmarshalJSON(data []byte) (err error) {
	if err = json.Unmarshal(data, (*workloadFields)(w)); err == nil {
		w.Settings, err = settingsIn(data, w.Driver)
	}
	return err
}

func withSettings[Fields any](section Fields, driver string, s Settings) ([]byte, error) {
	fields, err := json.Marshal(section)
	if err != nil || len(s) == 0 || driver == "" {
		return fields, err
	}
	settings, err := json.Marshal(map[string]Settings{driver: s})
	if err != nil {
		return nil, err
	}
	return slices.Concat(fields[:len(fields)-1], []byte(","), settings[1:]), nil
}

func settingsIn(section []byte, driver string) (s Settings, err error) {
	var keys map[string]json.RawMessage
	if err = json.Unmarshal(section, &keys); err == nil && keys[driver] != nil {
		err = json.Unmarshal(keys[driver], &s)
	}
	return s, err
}

// IsWorkloadKey reports whether key is one of the workload's own. Any other is a driver's name.
func IsWorkloadKey(key string) bool {
	for field := range reflect.TypeFor[Workload]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
			return true
		}
	}
	return false
}
