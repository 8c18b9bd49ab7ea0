// Package jvm tells which program a component runs and, when it is a JVM, adds options to it.
package jvm

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
	"github.com/perfrun/perfrun/internal/scenario"
)

// Program is what a component runs. It holds for all of its replicas.
type Program struct {
	imagejob.Facts
	JVM bool
}

// IsPerfrun reports whether a target runs nothing but perfrun itself, which needs no Inspect.
func IsPerfrun(t *observe.Target) bool {
	return t.Component.Builtin != "" || scenario.IsAgent(t.Spec.Component) && len(t.Component.Client) == 0
}

// Inspect looks into a one-off instance of the target's image. Call it during Prepare.
func Inspect(ctx context.Context, run *observe.Context, t *observe.Target) (*Program, error) {
	words := commandOf(t).words()
	if len(t.Component.Client) > 0 {
		words = t.Component.Client
	}
	request := imagejob.Inspect{Variables: []string{everyJVM, "LD_PRELOAD", chosenVariable(t)}}
	for _, script := range startScripts {
		request.Variables = append(request.Variables, script.variable)
	}
	if len(words) > 0 {
		request.Program = words[0]
	}
	if at := javaWord(words); at >= 0 {
		request.Java = words[at]
	} else if text := shellText(words); text >= 0 {
		if found := serverCalls(words[text], javaCall); len(found) > 0 {
			request.Java = strings.ReplaceAll(words[text][found[0].program:found[0].end], `"`, "")
		}
	}
	reply, err := imagejob.OneOff(ctx, run.Scope, t.Spec, t.Spec.Files, func(string) imagejob.Request { return imagejob.Request{Inspect: &request} })
	if err != nil {
		return nil, fmt.Errorf("looking into the image of %s: %w", t.Name, err)
	}
	program := &Program{Facts: *reply.Facts}
	program.JVM = program.runsJava(t, words, run.Engine.Info().Isolated)
	return program, nil
}

var (
	mentionsJava = regexp.MustCompile(`\bjava\b|\$\{?JAVA`)
	wrappers     = []string{"", "sh", "bash", "dash", "busybox", "env", "coreutils", "tini", "tini-static", "dumb-init", "gosu", "su-exec"}
)

// runsJava assumes that an image with Java in it runs a JVM, unless the command is some other
// binary. On the host, where Java may be there for other reasons, the command must mention it.
func (p *Program) runsJava(t *observe.Target, words []string, isolated bool) bool {
	if p.Java == "" {
		return false
	}
	text := strings.Join(words, " ")
	for _, file := range t.Spec.Files {
		if strings.Contains(text, path.Base(file.Path)) {
			text += "\n" + string(file.Content[:min(len(file.Content), 256<<10)])
		}
	}
	return mentionsJava.MatchString(text+"\n"+p.Script) || findStartScript(t) != nil || isolated && slices.Contains(wrappers, p.Binary)
}

// Release is the JVM's feature release, such as 17, or 0 if it is unknown.
func (p *Program) Release() int {
	version := strings.TrimPrefix(p.JavaVersion, "1.")
	release, _ := strconv.Atoi(version[:len(version)-len(strings.TrimLeft(version, "0123456789"))])
	return release
}

// HasModule reports whether the JVM has a module. One that lists none has them all.
func (p *Program) HasModule(name string) bool {
	return len(p.JavaModules) == 0 || slices.Contains(p.JavaModules, name)
}
