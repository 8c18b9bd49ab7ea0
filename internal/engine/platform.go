package engine

import (
	"cmp"
	"debug/elf"
	"io"
	"strings"
)

// GoArch gives the GOARCH of a machine as uname names it.
func GoArch(machine string) string {
	return cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[machine], machine)
}

// Interpreter finds the dynamic loader that a program names, and the offset of that name in the file.
// The name is empty for a static program.
func Interpreter(program *elf.File) (name string, offset int64) {
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			field, _ := io.ReadAll(segment.Open()) // a program that is cut short fails when it is started
			return strings.TrimRight(string(field), "\x00"), int64(segment.Off)
		}
	}
	return "", 0
}
