package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

func writeFile(t *testing.T, name, content string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestWarningsAreWrittenAsTextAndAsValues(t *testing.T) {
	for _, c := range []struct {
		warnings []Warning
		texts    string
	}{
		{nil, `[] `},
		{[]Warning{{Kind: KindEngine, Message: "no limits"}, {Kind: KindCPUBound, Message: "busy", Doubt: true, Component: "gateways", Value: 0.9}}, `["no limits","busy"] ["busy"]`},
	} {
		dir := t.TempDir()
		if err := Write(dir, &Result{Format: Format, Status: Passed, Warnings: c.warnings}); err != nil {
			t.Fatal(err)
		}
		data, _ := os.ReadFile(filepath.Join(dir, File))
		var compact bytes.Buffer
		var keys map[string]json.RawMessage
		if err := errors.Join(json.Compact(&compact, data), json.Unmarshal(compact.Bytes(), &keys)); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %s", keys["warnings"], keys["doubts"]); got != c.texts {
			t.Errorf("the texts are %s, want %s", got, c.texts)
		}
		if r, err := Read(dir); err != nil || !slices.Equal(r.Warnings, c.warnings) {
			t.Errorf("read back: %+v, %v", r, err)
		}
	}
}

func TestWarningsThatARunHasOnlyAsTextAreRead(t *testing.T) {
	r, err := Read(writeFile(t, File, `{"format": 1, "status": "passed", "warnings": ["no limits", "95% busy"], "doubts": ["95% busy", "97.5% busy"]}`))
	if err != nil {
		t.Fatal(err)
	}
	doubts := r.Doubts()
	if !slices.Equal(Messages(r.Warnings), []string{"no limits", "95% busy", "97.5% busy"}) || len(doubts) != 2 {
		t.Fatalf("%+v", r.Warnings)
	}
	if doubts[0].Subject() != doubts[1].Subject() || doubts[0].Subject() == r.Warnings[0].Subject() {
		t.Error("only the doubts are about the same thing")
	}
}

func TestReadSaysWhatIsWrongWithAResult(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 2, "status": {"new": true}}`: "upgrade perfrun",
		`{"format": 1, "status": "pas`:           "is damaged",
		`{"name": "another tool's"}`:             "no run of perfrun wrote it",
	} {
		if _, err := Read(writeFile(t, File, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
	if _, err := Read(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder: %v", err)
	}
}

func TestSamplesAreReadUpToOneThatIsCutShort(t *testing.T) {
	var backlogs []int64
	err := EachSample(writeFile(t, SamplesFile, "{\"backlog\": 1}\n{\"backlog\": 2}\n{\"backl"), func(s Sample) { backlogs = append(backlogs, s.Backlog) })
	if err != nil || !slices.Equal(backlogs, []int64{1, 2}) {
		t.Errorf("%v, %v", backlogs, err)
	}
}

func TestMaskTextReachesAllFreeText(t *testing.T) {
	const secret = "hunter2"
	list := func() []string { return []string{secret} }
	r := &Result{
		Description: secret, Labels: map[string]string{"a": secret}, Delivery: Delivery{SendErrors: list()}, Faults: []Fault{{Error: secret}},
		Problems: []Problem{{Message: secret, Details: list(), LastLines: list()}}, Warnings: []Warning{{Message: secret, Doubt: true}},
		Components: []Component{{Memory: &Ledger{OutOfMemory: &OutOfMemory{Error: secret}}}},
	}
	r.MaskText(strings.NewReplacer(secret, "***").Replace)
	if data, err := json.Marshal(newStored(r)); err != nil || bytes.Contains(data, []byte(secret)) || bytes.Count(data, []byte("***")) != 11 {
		t.Errorf("%s, %v", data, err)
	}
}

func TestRunsOfTheSameSecondGetDirectoriesOfTheirOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		for _, want := range []string{"20000101T000000Z", "20000101T000000Z-2"} {
			if dir, err := MakeDir("", "quickstart"); err != nil || dir != filepath.Join(DefaultRoot, "quickstart", want) {
				t.Errorf("%s, %v", dir, err)
			}
		}
	})
}
