package loader

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFolders(t *testing.T) {
	put := func(dir, name string, mode os.FileMode) error {
		return errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755), os.WriteFile(filepath.Join(dir, name), []byte(name), mode))
	}
	for mistake, fill := range map[string]func(dir string) error{
		"":                 func(dir string) error { return errors.Join(put(dir, "own", 0o644), put(dir, "bin/run", 0o755)) },
		"holds no file":    func(string) error { return nil },
		"link to a folder": func(dir string) error { return os.Symlink(".", filepath.Join(dir, "loop")) },
		"cannot read":      func(dir string) error { return os.Symlink("self", filepath.Join(dir, "self")) },
		"levels":           func(dir string) error { return put(dir, strings.Repeat("d/", maxFolderDepth+1)+"f", 0o644) },
		"more than 2000": func(dir string) (err error) {
			for i := range maxFolderEntries + 1 {
				err = errors.Join(err, put(dir, fmt.Sprint(i), 0o644))
			}
			return err
		},
	} {
		dir := t.TempDir()
		if err := fill(dir); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load("quickstart", Options{Set: []string{"components.broker.files={/opt: {from: " + dir + "}, /opt/own: mine}"}})
		if (err == nil) != (mistake == "") || !strings.Contains(fmt.Sprint(err), mistake) {
			t.Errorf("want %q, got %v", mistake, err)
		} else if err == nil {
			files := loaded.Scenario.Components["broker"].Files
			if run := files["/opt/bin/run"]; len(files) != 2 || files["/opt/own"].Content != "mine" || !run.Executable || string(loaded.Files()["files/run"]) != "bin/run" {
				t.Errorf("files: %+v", files)
			}
		}
	}
}
