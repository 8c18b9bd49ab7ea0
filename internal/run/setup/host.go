package setup

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/secret"
	"github.com/perfrun/perfrun/internal/scenario/tree"
)

// maxHashed bounds the bytes that are read for one component. Files beyond it are recorded without a hash.
const maxHashed = 512 << 20

// wrappers start a program that a later word of their command names.
var wrappers = []string{"sh", "bash", "dash", "env", "nice", "taskset", "numactl"}

var (
	checkoutVariable = regexp.MustCompile(`\$\{?` + scenario.CheckoutEnv + `\}?`)
	fileFlagEnd      = regexp.MustCompile(`(?i)[-_.]?(?:file|path)$`)
)

type hostFile struct {
	result.HostFile
	place  string
	info   fs.FileInfo
	native bool
}

func (f hostFile) modified() bool {
	now, err := os.Stat(f.place)
	return !f.info.IsDir() && (err != nil || now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime()))
}

// hasher reads the files of this machine that one component runs.
type hasher struct {
	Recorder
	component *scenario.Component
	root      string // the component's own folder, whose files are hashed as entries of files
	seen      map[string]bool
	read      int64
}

func (r Recorder) hashHostFiles(record *Record, t *observe.Target, locator engine.Locator) {
	c := t.Component
	h := &hasher{Recorder: r, component: c, root: r.Scope.Root(t.Name), seen: map[string]bool{}}
	words := slices.Concat(c.Entrypoint, c.Command, c.Client)
	if len(words) == 0 {
		return
	}
	wrapped := slices.Contains(wrappers, filepath.Base(words[0]))
	if c.Builtin == "" {
		if place, err := locator.Locate(words[0]); err == nil {
			if program, ok := h.hash(place, ""); ok {
				record.setup.Program, record.setup.SelfContained = &program.HostFile, program.native && program.Built == c.Built()
			}
		}
		words = words[1:]
	}
	var before string
	for _, word := range words {
		word = checkoutVariable.ReplaceAllLiteralString(word, c.Env[scenario.CheckoutEnv])
		parts := pieces(word)
		if _, err := os.Stat(word); err == nil && filepath.IsAbs(word) {
			parts = []string{word} // a path with a space in it
		}
		for _, part := range parts {
			for _, place := range places(part, wrapped, locator) {
				if file, ok := h.hash(place, before); ok {
					record.used = append(record.used, file)
					// A program that perfrun did not build may be an interpreter, and this its script.
					record.setup.SelfContained = record.setup.SelfContained && c.Built() && file.SHA256 != ""
				}
			}
			before = part
		}
	}
}

// places are the files that a part of a command may stand for. A relative path leads into the component's own folder.
func places(part string, mayBeProgram bool, locator engine.Locator) []string {
	switch {
	case filepath.IsAbs(part) && strings.HasSuffix(part, "/*"):
		found, _ := filepath.Glob(part) // a bad pattern names nothing
		return found
	case filepath.IsAbs(part) && filepath.Clean(part) != "/":
		return []string{part}
	case mayBeProgram:
		if place, err := locator.Locate(part); err == nil {
			return []string{place}
		}
	}
	return nil
}

// hash reads the file at place, which follows flag in the command.
func (h *hasher) hash(place, flag string) (file hostFile, ok bool) {
	info, err := os.Stat(place)
	if err != nil || h.seen[place] || strings.HasPrefix(place, h.root+"/") || !info.IsDir() && (!info.Mode().IsRegular() || info.Size() == 0) {
		return file, false
	}
	h.seen[place] = true
	name := place
	if info.IsDir() {
		name = filepath.Clean(place) + "/"
	}
	short := withoutCheckout(h.component, name)
	file = hostFile{HostFile: result.HostFile{Path: h.Loaded.Mask(filepath.Clean(short)), Built: short != name}, place: place, info: info}
	if info.IsDir() || h.read+info.Size() > maxHashed {
		return file, true
	}
	h.read += info.Size()
	opened, err := os.Open(place)
	if err != nil {
		return file, true
	}
	defer func() { _ = opened.Close() }()
	start, err := io.ReadAll(io.LimitReader(opened, tree.MaxBytes+1))
	file.native = native(string(start[:min(len(start), 4)]))
	switch {
	case err != nil:
	case strings.HasPrefix(flag, "-") && secret.Named(fileFlagEnd.ReplaceAllString(flag, "")): // as after --password-file
		file.Secret = true
	case len(start) <= tree.MaxBytes && !file.native:
		file.Digest = digest(h.Loaded.PublicContent(string(start), place))
	default:
		sum := sha256.New()
		sum.Write(start)
		if _, err := io.Copy(sum, opened); err == nil {
			file.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
		}
	}
	return file, true
}
