package jfc

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/testenv"
)

const head = "<configuration version=\"2.0\" label=\"x\">\n"

func TestShipped(t *testing.T) {
	chunks := []string{"io.netty.AllocateChunk", "io.netty.FreeChunk", "io.netty.ReallocateBuffer", "io.netty.ReturnChunk"}
	want := map[string][]string{
		"pulsar.jfc":            chunks,
		"netty-allocations.jfc": slices.Sorted(slices.Values(append([]string{"io.netty.AllocateBuffer", "io.netty.FreeBuffer"}, chunks...))),
	}
	if got := ShippedNames(); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("shipped: %v", got)
	}
	for name, events := range want {
		content, _ := Shipped(name)
		settings, err := parse(content, true)
		if err != nil || !slices.Equal(settings.Enabled(), events) {
			t.Errorf("%s: %v, %v", name, settings.Enabled(), err)
		}
		if settings["io.netty.AllocateChunk#stackTrace"] != "true" || settings["io.netty.FreeChunk#stackTrace"] != "true" {
			t.Errorf("%s records chunks without stacks", name)
		}
	}
	for _, name := range []string{"", ".", "../jfr/pulsar.jfc", "profile"} {
		if _, ok := Shipped(name); ok {
			t.Errorf("%q is shipped", name)
		}
	}
}

func TestCheckNamesTheLine(t *testing.T) {
	for _, c := range []struct {
		content, want string
		line          int
	}{
		{"", "no <configuration", 1},
		{"\n<configuration version=\"2.0\"/>", "label", 2},
		{"<configuration version=\"1.0\" label=\"x\"/>", "version", 1},
		{"<html/>", "<html>", 1},
		{"<!DOCTYPE x [<!ENTITY a \"b\">]>" + head, "DOCTYPE", 1},
		{head + "<event name=\"a\">\n</configuration>", "well-formed", 3},
		{head + "<event/>", "needs a name", 2},
		{head + "<setting name=\"enabled\">true</setting>", "lies in an <event>", 2},
		{head + "<event name=\"a\">\n<setting name=\"threshold\">soon</setting>", "a#threshold", 3},
		{head + "</configuration>\n" + head, "second root", 3},
		{head + strings.Repeat("<a>", 100), "deeper", 2},
		{strings.Repeat(" ", maxSize+1), "at most", 1},
	} {
		var fault *Error
		if err := Check([]byte(c.content)); !errors.As(err, &fault) || fault.Line != c.line || !strings.Contains(fault.Message, c.want) {
			t.Errorf("%.60q: got %v, want %q at line %d", c.content, err, c.want, c.line)
		}
	}
}

func TestOtherProjectsFiles(t *testing.T) {
	for name, event := range map[string]string{
		"Netty Allocator Events.jfc": "io.netty.AllocateBuffer",
		"jmc-continous_jfr_2_0.jfc":  "jdk.ThreadPark",
		"jmc-custom_2.0.jfc":         "org.openjdk.jmc.smx.Transaction",
		"jmc-continous_jfr_1_0.jfc":  "",
	} {
		content, err := os.ReadFile(testenv.NeedCorpus(t, "jfc", name))
		if err != nil {
			t.Fatal(err)
		}
		settings, err := parse(content, true)
		if (err != nil) != (event == "") || err == nil && !slices.Contains(settings.Enabled(), event) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheJDKsFilesPass(t *testing.T) {
	for _, jdk := range []string{"PERFRUN_TEST_JDK17", "PERFRUN_TEST_JDK25"} {
		for _, name := range []string{"default", "profile"} {
			content, err := os.ReadFile(testenv.NeedEnv(t, jdk) + "/lib/jfr/" + name + ".jfc")
			if err = errors.Join(err, Check(content)); err != nil {
				t.Errorf("%s of %s: %v", name, jdk, err)
			}
		}
	}
}

func TestCheckSetting(t *testing.T) {
	for entry, valid := range map[string]bool{
		"jdk.ThreadPark#threshold=1 ms": true, "jdk.ThreadPark#threshold=1ms": true, "my.Event#filter=a b": true,
		"jdk.CPULoad#period=everyChunk": true, "jdk.ObjectAllocationSample#throttle=300/s": true,
		"jdk.ThreadPark=true": false, "#enabled=true": false, "+a#enabled=true": false, "a#enabled=yes": false,
		"a#enable=true": false, "a#stacktrace=true": false, "a#threshold=1.5 ms": false, "a#b=": false, "a#b=x\ny": false,
	} {
		key, value, _ := strings.Cut(entry, "=")
		if err := CheckSetting(key, value); (err == nil) != valid {
			t.Errorf("%q: %v", entry, err)
		}
	}
}

func TestCheckProfilerOptions(t *testing.T) {
	for options, valid := range map[string]bool{
		"": true, "event=cpu,interval=10ms,alloc=2m": true, "wall=50ms,lock,jfr": true, "include=*file*": true,
		"event=cpu,jfrsync=profile": false, "jfrsync": false, "file=/x.jfr": false, "FILE=x": false, "loop=1m": false,
		"collapsed": false, "-e cpu": false, "event=cpu -Xmx1m": false, "event=cpu,": false,
	} {
		if err := CheckProfilerOptions(options); (err == nil) != valid {
			t.Errorf("%q: %v", options, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	content, _ := Shipped("pulsar.jfc")
	f.Add(content)
	f.Add([]byte(head + `<event name="a&lt;"><setting name="b">&amp;1</setting><setting name="b">2</setting></event></configuration>`))
	f.Fuzz(func(t *testing.T, content []byte) {
		settings, err := Parse(content)
		if err != nil {
			return
		}
		if again, err := Parse(settings.File("again")); err != nil || !maps.Equal(again, settings) {
			t.Errorf("%v became %v, %v", settings, again, err)
		}
	})
}
