package scenario

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

// A Workload decodes itself, so a strict decoder of a whole result would not notice a key that it drops.
func TestAnOldWorkloadKeepsEveryKey(t *testing.T) {
	old, err := os.ReadFile("../../e2e/testdata/runs/format-1/result.json")
	var typed struct{ Workload Workload }
	var want, got struct{ Workload map[string]any }
	if err := cmp.Or(err, json.Unmarshal(old, &typed), json.Unmarshal(old, &want)); err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(typed)
	if err := cmp.Or(err, json.Unmarshal(again, &got)); err != nil {
		t.Fatal(err)
	}
	if len(typed.Workload.Settings) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
