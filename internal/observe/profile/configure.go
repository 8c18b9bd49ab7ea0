package profile

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
)

const configurationFile = "jfr-configuration.jfc"

// configuration is the merged JFR settings of a component.
type configuration struct {
	names    []string
	content  []byte
	settings jfc.Settings            // all of content
	asked    jfc.Settings            // those that the scenario's files and jfrEvents give
	files    map[string]jfc.Settings // by name
}

// configure merges in the component's own image, so that a name such as profile
// means the configuration of the JDK that records.
func (p *plan) configure(ctx context.Context, t *observe.Target) error {
	if err := checkRoot(t.Name, p.run.Scope.Root(t.Name)); err != nil {
		return err
	}
	c := &configuration{asked: jfc.Settings{}, files: map[string]jfc.Settings{}}
	var files []engine.File
	var inputs []string
	add := func(settings jfc.Settings) {
		for key, value := range settings {
			settings[key] = jfc.Normal(key, value)
		}
		// Written anew, a file has no <control> element to clash with the JDK's.
		path := fmt.Sprintf("%s/%d.jfc", toolDir, len(inputs))
		files, inputs = append(files, engine.File{Path: path, Content: settings.File("perfrun"), Mode: 0o644}), append(inputs, path)
		maps.Copy(c.asked, settings)
	}
	for _, entry := range p.profiling.JFRConfigurations {
		if c.names = append(c.names, entry.Name); !strings.HasSuffix(entry.Name, ".jfc") {
			inputs = append(inputs, entry.Name)
			continue
		}
		settings, err := jfc.Parse(entry.Content)
		if err != nil {
			return exit.Inputf("%s: %w", entry.Name, err)
		}
		c.files[entry.Name] = settings
		add(settings)
	}
	// These go in as a last file. As arguments they would change only the first
	// mention of an event, while a JVM obeys the last.
	last := privacySettings(c.asked)
	maps.Copy(last, p.profiling.JFREvents)
	add(last)

	reply, err := imagejob.OneOff(ctx, p.run.Scope, t.Spec, files, func(root string) imagejob.Request {
		request := &imagejob.Configure{Java: p.program.Java}
		for _, input := range inputs {
			if strings.HasPrefix(input, toolDir) {
				input = root + input
			}
			request.Inputs = append(request.Inputs, input)
		}
		return imagejob.Request{Configure: request}
	})
	if err != nil {
		return fmt.Errorf("merging the JFR configurations of %s: %w", p.component, err)
	}
	return p.takeMerged(c, reply.Merged)
}

func (p *plan) takeMerged(c *configuration, merged *imagejob.Merged) (err error) {
	switch c.content = merged.Content; {
	case merged.Refusal != "":
		return exit.Inputf("components.%s.profiling.jfrConfigurations [%s]: %s; name one of the JDK's configurations, default or profile, and then .jfc files",
			p.component, strings.Join(c.names, ", "), merged.Refusal)
	case len(c.content) == 0:
		p.warnAndNote("no JFR events are recorded, since its Java runtime has no Flight Recorder (the module jdk.jfr)")
		return nil
	}
	if c.settings, err = jfc.Parse(c.content); err != nil {
		return fmt.Errorf("the merged JFR configuration of %s: %w", p.component, err)
	}
	if merged.NoTool {
		p.warnAndNote("recorded with the JDK's profile configuration in place of [%s] and jfrEvents, since its Java runtime has no jfr configure; use an image with JDK 17 or later and its jfr tool",
			strings.Join(c.names, ", "))
		c.names, c.files, c.asked = []string{"profile"}, nil, privacySettings(nil)
		maps.Copy(c.settings, c.asked)
		c.content = c.settings.File("profile")
	}
	if exposed := askedPrivate(c.asked); len(exposed) > 0 {
		p.warnAndNote("its recordings hold %s as asked, which may show secrets; take care before publishing them", strings.Join(exposed, ", "))
	}
	if c.settings["io.netty.AllocateBuffer#enabled"] == "true" || c.settings["io.netty.FreeBuffer#enabled"] == "true" {
		p.warnAndNote("Netty writes an event for every buffer, which slows it and can take gigabytes; do not compare this run's throughput or latency with others")
	}
	p.configuration = c
	return nil
}
