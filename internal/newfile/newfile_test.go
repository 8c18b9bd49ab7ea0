package newfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyWriteFollowsALink(t *testing.T) {
	fill := func(file *os.File) error {
		_, err := file.WriteString("new")
		return err
	}
	for want, write := range map[string]func(string, func(*os.File) error) error{"new": Write, "old": ReplaceWith} {
		dir := t.TempDir()
		target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
		if err := errors.Join(Replace(target, []byte("old")), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		failure := errors.New("the disk is full")
		if err := write(link, func(file *os.File) error { return errors.Join(fill(file), failure) }); !errors.Is(err, failure) || read(t, link) != "old" {
			t.Errorf("a failed write gives %v, and leaves %q", err, read(t, link))
		}
		if err := write(link, fill); err != nil || read(t, link) != "new" || read(t, target) != want {
			t.Errorf("%v; the link has %q, and its target %q and not %q", err, read(t, link), read(t, target), want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 2 {
			t.Errorf("temporary files are left: %v", entries)
		}
	}
}

func TestWriteNamesAPathThatCannotBeMade(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "file")} {
		if err := Write(path, nil); !errors.Is(err, ErrPath) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
