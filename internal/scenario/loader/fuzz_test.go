package loader

import (
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/testenv/property"
)

func writeInPlace(t testing.TB, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Whatever loads must come back the same from its resolved form.
func FuzzLoad(f *testing.F) {
	f.Add(Starter, "workload.rate=[1, 2]")
	f.Add(strings.ReplaceAll(ombAllKeys, "payloadFile", "#"), "faults.0={at: 1s, kill: broker}")
	f.Add("extends: nats\nx-a: &a {image: x, command: 'a \"b c\" ${V:-d}'}\ncomponents: {a: {<<: *a, files: {/f: \"x\\n\"}, env: {A_TOKEN: b}}}", "thresholds=lag.max<1s")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, set string) {
		if lower := strings.ToLower(text + set); strings.Contains(lower, "..") || strings.Contains(lower, "/dev") || strings.Contains(lower, "/proc") {
			t.Skip("stays away from devices and other folders")
		}
		writeInPlace(t, dir+"/s.yaml", text)
		loaded, err := Load(dir+"/s.yaml", Options{Set: []string{set}, Environ: []string{"PERFRUN_SET_WORKLOAD_TOPICS=2"}})
		if err != nil || len(loaded.Files()) > 0 || strings.Contains(strings.ReplaceAll(string(loaded.ResolvedYAML()), "$${", ""), "${") {
			return
		}
		loaded.Estimate()
		writeInPlace(t, dir+"/resolved.yaml", string(loaded.ResolvedYAML()))
		equal(t, "resolved again", string(mustLoad(t, dir+"/resolved.yaml", Options{}).ResolvedYAML()), string(loaded.ResolvedYAML()))
	})
}

func TestAnyTextSurvivesTheResolvedForm(t *testing.T) {
	dir := t.TempDir()
	parts := rapid.SampledFrom([]string{"$", "${", "}", " ", "\n", "\t", "\r", "#", ": ", "- ", "'", `"`, `\`, "null", "~", "yes", "1e3", "é", "\u2028", "\x1b", "<<", "|", "a"})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(parts, 0, 6).Draw(t, "text"), "")
		environ := []string{"TEXT=" + text, "A_TOKEN=hunter2"}
		loaded, err := Load("quickstart", Options{Environ: environ, Set: []string{
			"components.broker.env.A=${TEXT}", "components.broker.env.B=${TEXT}${A_TOKEN}", "components.broker.command.0=${TEXT}"}})
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+"/resolved.yaml", loaded.ResolvedYAML(), 0o644); err != nil {
			t.Fatal(err)
		}
		again, err := Load(dir+"/resolved.yaml", Options{Environ: environ[1:]})
		if err != nil {
			t.Fatal(err)
		}
		if c := again.Scenario.Components["broker"]; c.Env["A"] != text || c.Env["B"] != text+"hunter2" || c.Command[0] != text {
			t.Fatalf("%q came back as %q and %q", text, c.Env, c.Command[0])
		}
	})
}
