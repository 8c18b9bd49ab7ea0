package agentbinary

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/perfrun/perfrun/internal/engine"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// static accepts a statically linked Linux executable for arch.
func static(path, arch, origin string) (Binary, error) {
	if _, err := os.Stat(path); err != nil {
		return Binary{}, err
	}
	file, err := elf.Open(path)
	if err != nil {
		return Binary{}, fmt.Errorf("%s is not a Linux executable", path)
	}
	defer func() { _ = file.Close() }()
	has, known := architectures[file.Machine]
	if !known {
		has = file.Machine.String()
	}
	if has != arch {
		return Binary{}, fmt.Errorf("%s is for %s, but the engine runs %s", path, has, arch)
	}
	if _, offset := engine.Interpreter(file); offset > 0 {
		return Binary{}, fmt.Errorf("%s is dynamically linked", path)
	}
	id, err := identify(path)
	return Binary{Source: path, ID: id, Origin: origin}, err
}

// The go command's build id is four hashes, the last of them of the file's
// contents. In ELF and in Mach-O it lies near the start.
var goBuildID = regexp.MustCompile(`(Go\x00\x00|Go build ID: ")([\w-]{20}/){3}[\w-]{20}`)

// identify names the files' contents. It reads a whole file only if that has no build id.
func identify(paths ...string) (string, error) {
	sum := sha256.New()
	for _, path := range paths {
		if err := fingerprint(sum, path); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:10]), nil
}

func fingerprint(sum io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, 64<<10))
	if err != nil {
		return err
	}
	if id := goBuildID.Find(head); id != nil {
		size, err := file.Seek(0, io.SeekEnd) // stripping keeps the id
		_, _ = fmt.Fprintf(sum, "%s %d", id, size)
		return err
	}
	_, err = io.Copy(sum, io.MultiReader(bytes.NewReader(head), file))
	return err
}
