package e2e

import "testing"

// Only a real image can show whether a file was there before.
func TestAFileReplacesOrIsAdded(t *testing.T) {
	onEngines(t, func(t *testing.T, engine string) {
		jar := writeFile(t, "patch.jar", "patched")
		files := "components.broker.files={/etc/passwd: {from: " + jar + "}, /etc/misspelt.jar: {from: " + jar + "}}"
		r := startRun(t, append([]string{"quickstart", "--engine", engine}, set(files, "workload.duration=1s", "workload.rate=100")...)...).finish(0)
		effect := map[string]string{"local": "added", "docker": "replaced"}[engine]
		wantText(t, r.stderr.String(), "broker: "+effect+" /etc/passwd", "broker: added /etc/misspelt.jar", "/etc/misspelt.jar replaced no file")
		wantText(t, r.read("README.md"), "| broker | /etc/passwd | "+effect)
	})
}
