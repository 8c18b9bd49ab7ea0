package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/render/flame"
)

type frame struct {
	name    string
	library string // of a native frame
	unnamed bool   // a native frame for which the library had no symbol
}

// maxName bounds the text that one small constant can be made to repeat.
const maxName = 4096

func clip(name string) string {
	if len(name) > maxName {
		return strings.ToValidUTF8(name[:maxName], "") + "…"
	}
	return name
}

// A frameKind is what a frame's type says about how to name it.
type frameKind uint8

const (
	javaFrame frameKind = iota
	nativeFrame
	kernelFrame
	// eitherFrame is "Native": C code for async-profiler, and a native Java
	// method for the JDK. Only the Java method has a real signature.
	eitherFrame
	frameKinds
)

var frameKindsByName = map[string]frameKind{"C++": nativeFrame, "Kernel": kernelFrame, "Native": eitherFrame}

// nameFrame takes, for native code, the library as the class.
func nameFrame(class, name string, kind frameKind) frame {
	native := kind == nativeFrame || class == ""
	switch {
	case name == "" && class == "":
		return frame{name: "[unknown]"}
	case kind == kernelFrame:
		return frame{name: strings.TrimSuffix(name, "_[k]") + "_[k]", library: "[kernel]"}
	case native && (strings.HasPrefix(name, "/") || name == "[vdso]"):
		// With no symbol, async-profiler gives the library's path as the name.
		return frame{name: name, library: name, unnamed: true}
	case native:
		return frame{name: cmp.Or(name, class), library: class}
	case name == "":
		return frame{name: javaName(class)}
	}
	return frame{name: javaName(class) + "." + name}
}

// isJavaSignature rejects "()L;", which async-profiler gives to native code.
func isJavaSignature(descriptor []byte) bool {
	return len(descriptor) > 0 && string(descriptor) != "()L;"
}

var primitiveNames = map[string]string{
	"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short", "Z": "boolean",
}

// javaName writes a class as source code does. It drops the addresses and
// serial numbers of lambdas and hidden classes, which differ in every run.
func javaName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := len(class) - len(element)
	if dimensions > 0 {
		element = cmp.Or(primitiveNames[element], strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";"))
	}
	if before, _, found := strings.Cut(element, "$$Lambda"); found {
		element = before + "$$Lambda"
	}
	for i := 1; i < len(element); i++ {
		if element[i] >= '0' && element[i] <= '9' && strings.IndexByte("/.+", element[i-1]) >= 0 {
			element = element[:i-1]
		}
	}
	return strings.ReplaceAll(element, "/", ".") + strings.Repeat("[]", dimensions)
}

func threadName(thread jfrfile.Value) string {
	if name := cmp.Or(thread.Get("javaName").Text(), thread.Get("osName").Text()); name != "" {
		return clip(name)
	}
	if thread.Get("virtual").Int() != 0 {
		return "virtual threads"
	}
	if thread.IsNull() {
		return "unknown thread"
	}
	return fmt.Sprintf("tid=%d", thread.Get("osThreadId").Int())
}

func threadLabel(thread jfrfile.Value) string {
	name := threadName(thread)
	if strings.HasPrefix(name, "[tid=") { // async-profiler's name for a thread it never learnt
		return name
	}
	return "[" + name + "]"
}

func classLabel(class jfrfile.Value) string {
	if name := class.Get("name").Text(); name != "" {
		return flame.ClassPrefix + javaName(clip(name)) + "]"
	}
	return ""
}

// isProfilerChunk tells async-profiler's chunks from the JDK's.
func isProfilerChunk(c *jfrfile.Chunk) bool {
	ofJDK := func(t *jfrfile.Type) bool {
		return t.Name == "jdk.CPUTimeStampCounter" || t.Name == "jdk.types.ChunkHeader"
	}
	ofProfiler := func(t *jfrfile.Type) bool { return strings.HasPrefix(t.Name, "profiler.") }
	return !slices.ContainsFunc(c.Types(), ofJDK) && slices.ContainsFunc(c.Types(), ofProfiler)
}
